"""Put planned loads on a test cluster that runs Kueue, and record each mid-run with the starts that followed.

    python -m benchmarks.backtest.record --kubeconfig FILE --kueue-version v0.19.2 --out DIR families:1 cohort:1

The cluster needs the Job controller and no Nodes: this program plays the kubelet. Runs have their own queues and
namespaces, so they go on at the same time. What they create stays behind, labelled with the run's name.
"""

import argparse
import asyncio
import json
import time
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any

import httpx

from benchmarks.backtest import manifests, recording
from benchmarks.backtest.loads import SHAPES, Plan, make_plan
from benchmarks.backtest.manifests import KUEUE, RUN_LABEL, Manifest
from kueue_board.sources.kube.credentials import Credentials


async def connect(kubeconfig: str) -> httpx.AsyncClient:
    access = await Credentials(kubeconfig).access()
    limits = httpx.Limits(max_connections=None)
    return httpx.AsyncClient(
        base_url=access.server,
        verify=access.tls,
        headers=access.headers,
        limits=limits,
        timeout=httpx.Timeout(60, read=None),
        trust_env=False,
    )


def path_of(api_version: str, kind: str, namespace: str | None = None) -> str:
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def true_since(workload: Manifest, condition_type: str) -> float | None:
    for condition in workload.get("status", {}).get("conditions", []):
        if condition["type"] == condition_type and condition["status"] == "True":
            return recording.to_seconds(condition["lastTransitionTime"])
    return None


def job_of(workload: Manifest) -> tuple[str, str]:
    return workload["metadata"]["namespace"], workload["metadata"]["ownerReferences"][0]["name"]


def is_queued(workload: Manifest) -> bool:
    settled = true_since(workload, "Admitted") or true_since(workload, "Finished")
    return not settled and workload["spec"].get("active", True)


class Run:
    def __init__(self, api: httpx.AsyncClient, plan: Plan) -> None:
        self.api, self.plan = api, plan
        self.namespaces = [manifests.queue_name(plan, queue.name) for queue in plan.shape.queues]
        self.seconds = {(manifests.queue_name(plan, job.queue), job.name): job.seconds for job in plan.jobs}
        self.admissions: dict[tuple[str, str], set[float]] = {job: set() for job in self.seconds}
        self.tasks: list[asyncio.Task[None]] = []

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self.tasks.append(asyncio.create_task(work))

    async def create(self, manifest: Manifest) -> None:
        path = path_of(manifest["apiVersion"], manifest["kind"], manifest["metadata"].get("namespace"))
        (await self.api.post(path, json=manifest)).raise_for_status()

    async def get(self, path: str, **params: str) -> Any:
        return (await self.api.get(path, params=params)).raise_for_status().json()

    async def watch(self, path: str) -> AsyncIterator[tuple[str, Manifest]]:
        async with self.api.stream("GET", path, params={"watch": "1", "timeoutSeconds": "7200"}) as response:
            async for line in response.raise_for_status().aiter_lines():
                event = json.loads(line)
                yield event["type"], event["object"]
        raise ConnectionError(f"the watch of {path} ended before the run did")

    async def run_pod(self, namespace: str, pod: Manifest) -> None:
        path = f"{path_of('v1', 'Pod', namespace)}/{pod['metadata']['name']}/status"
        seconds = self.seconds[namespace, pod["metadata"]["ownerReferences"][0]["name"]]
        for phase, ready, delay in (("Running", "True", 0), ("Succeeded", "False", seconds)):
            await asyncio.sleep(delay)
            status = {"status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready}]}}
            reply = await self.api.patch(path, json=status, headers={"Content-Type": "application/merge-patch+json"})
            if reply.status_code != 404:  # an evicted Job's Pods are gone
                reply.raise_for_status()

    async def play_kubelet(self, namespace: str) -> None:
        async for change, pod in self.watch(path_of("v1", "Pod", namespace)):
            if change == "ADDED":
                self.spawn(self.run_pod(namespace, pod))

    async def remove_later(self, path: str, seconds: float) -> None:
        await asyncio.sleep(seconds)
        await self.api.delete(path, params={"propagationPolicy": "Background"})

    async def follow_workloads(self, namespace: str) -> None:
        path, shape = path_of(KUEUE, "Workload", namespace), self.plan.shape
        finished = set()
        async for _, workload in self.watch(path):
            job = job_of(workload)
            if admitted := true_since(workload, "Admitted"):
                self.admissions[job].add(admitted)
            if true_since(workload, "Finished") and job not in finished:
                finished.add(job)
                if shape.keep_workloads is not None:
                    self.spawn(self.remove_later(f"{path}/{workload['metadata']['name']}", shape.keep_workloads))
                if shape.keep_jobs is not None:
                    self.spawn(self.remove_later(f"{path_of('batch/v1', 'Job', namespace)}/{job[1]}", shape.keep_jobs))

    async def submit(self) -> None:
        began = time.monotonic()
        for job in self.plan.jobs:
            await asyncio.sleep(began + job.submit_at - time.monotonic())
            await self.create(manifests.job_manifest(self.plan, job))

    async def snapshot(self) -> tuple[list[Manifest], dict[str, Any]]:
        ours = {"labelSelector": f"{RUN_LABEL}={self.plan.name}"}
        lists: list[tuple[str, str, str | None, dict[str, str]]]
        lists = [(KUEUE, "Workload", namespace, {}) for namespace in self.namespaces]
        lists += [
            (KUEUE, kind, None, ours)
            for kind in ("ClusterQueue", "LocalQueue", "ResourceFlavor", "WorkloadPriorityClass")
        ]
        lists += [("batch/v1", "Job", namespace, {}) for namespace in self.namespaces] + [
            ("v1", "Namespace", None, ours)
        ]
        paths = [f"/apis/visibility.{KUEUE}/clusterqueues/{name}/pendingworkloads" for name in self.namespaces]
        replies = await asyncio.gather(
            *(self.get(path_of(version, kind, namespace), **params) for version, kind, namespace, params in lists),
            *(self.get(path) for path in paths),
        )
        objects = [
            {"apiVersion": version, "kind": kind, **item}
            for (version, kind, _, _), reply in zip(lists, replies, strict=False)
            for item in reply["items"]
        ]
        return objects, dict(zip(paths, replies[len(lists) :], strict=True))

    async def record(self, out: Path, kueue_version: str) -> None:
        for manifest in manifests.setup(self.plan):
            await self.create(manifest)
        for namespace in self.namespaces:
            self.spawn(self.play_kubelet(namespace))
            self.spawn(self.follow_workloads(namespace))
        self.spawn(self.submit())
        await asyncio.sleep(self.plan.shape.snapshot_at)
        now = int(time.time())
        objects, visibility = await self.snapshot()
        queued = sorted(job_of(item) for item in objects if item["kind"] == "Workload" and is_queued(item))
        while not all(max(self.admissions[job], default=0) >= now for job in queued):
            await asyncio.sleep(1)
            for task in self.tasks:
                if task.done():
                    task.result()  # raises what went wrong in it
        starts = [
            {
                "namespace": job[0],
                "job": job[1],
                "admitted_after_seconds": int(min(t for t in self.admissions[job] if t >= now) - now),
            }
            for job in queued
        ]
        expected = {"kueue": kueue_version, "recorded_at": recording.to_instant(now), "jobs": [], "starts": starts}
        recording.write(out / self.plan.name, objects, visibility, expected, self.plan.shape.stretch)
        print(f"{self.plan.name}: {len(starts)} starts", flush=True)
        for task in self.tasks:
            task.cancel()


def parse_plan(text: str) -> Plan:
    shape, _, seed = text.partition(":")
    if shape not in SHAPES or not seed.isdigit():
        raise argparse.ArgumentTypeError(f"{text!r} is not SHAPE:SEED; the shapes are {', '.join(SHAPES)}")
    return make_plan(shape, int(seed))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kubeconfig", required=True, help="of a cluster that you can throw away")
    parser.add_argument("--kueue-version", required=True, help="noted in the recordings")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("plans", nargs="+", type=parse_plan, metavar="SHAPE:SEED")
    args = parser.parse_args()
    async with await connect(args.kubeconfig) as api, asyncio.TaskGroup() as runs:
        for plan in args.plans:
            runs.create_task(Run(api, plan).record(args.out, args.kueue_version))
            await asyncio.sleep(10)  # keeps the opening bursts apart


if __name__ == "__main__":
    asyncio.run(main())
