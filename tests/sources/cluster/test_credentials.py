"""Each way to log in that kubectl knows, against a real API server."""

import asyncio
import base64
import json
import os
import ssl
import sys
import tempfile
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from kueue_board.sources.kube import credentials, kubeconfig, plugin
from kueue_board.sources.kube.access import proxy_from_environment
from kueue_board.sources.kube.api import Api, ApiError
from kueue_board.sources.kube.credentials import Credentials
from tests.sources.cluster import checks
from tests.sources.cluster.checks import only_line, printed_rows, sound, warned
from tests.support.accounts import Account
from tests.support.certificates import Authority
from tests.support.processes import free_port
from tests.support.proxy import Tunnel, refuse
from tests.support.service import eventually, run_cli

EXEC_VERSION = "client.authentication.k8s.io/v1"
SELF_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
SECRET = "s3cret-token"


@pytest.fixture(scope="module")
def cluster(recorded_cluster):
    return recorded_cluster("single-queue-v0.19.2")


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("KUBE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


async def whoami(api: Api) -> str:
    try:
        review = await api.post(SELF_REVIEWS, {"kind": "SelfSubjectReview"})
    except ApiError as error:
        return str(error)
    return review["status"]["userInfo"]["username"]


def session(config, script, context=None):
    async def run():
        async with Api(Credentials(config and str(config), context)) as api:
            return await script(api)

    return asyncio.run(run())


def user_of(config, context=None) -> str:
    """Whom the API server takes us for, or what went wrong."""
    return session(config, whoami, context)


async def becomes(api: Api, expected: str) -> None:
    async with asyncio.timeout(60):
        while expected not in await whoami(api):  # noqa: ASYNC110
            await asyncio.sleep(0.1)


def encoded(path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


class Plugin:
    """A credential plugin beside the kubeconfigs, which does what its `body` says now."""

    def __init__(self, cluster, name):
        self._script, self._runs = cluster.home / f"{name}.py", cluster.home / f"{name}.runs"
        launcher = cluster.home / name
        launcher.write_text(f'#!/bin/sh\necho $$ >> "{self._runs}"\nexec "{sys.executable}" "{self._script}" "$@"\n')
        launcher.chmod(0o700)
        self.entry = {"apiVersion": EXEC_VERSION, "command": f"./{name}"}

    def does(self, body: str) -> None:
        self._script.with_suffix(".new").write_text(f"import json, os, sys, time\n{body}\n")
        self._script.with_suffix(".new").replace(self._script)

    def issues(self, **status) -> None:
        self.does(f"print({json.dumps({'apiVersion': EXEC_VERSION, 'kind': 'ExecCredential', 'status': status})!r})")

    @property
    def runs(self) -> list[int]:
        return [int(pid) for pid in self._runs.read_text().split()]


@pytest.fixture
def helper(cluster, tmp_path):
    return Plugin(cluster, tmp_path.name)


def test_a_token_and_impersonation(cluster):
    assert user_of(cluster.kubeconfig) == "admin"
    assert user_of(cluster.write_kubeconfig({"token": cluster.token, "as": "someone"})) == "someone"
    assert "does not accept the credentials" in user_of(cluster.write_kubeconfig({"token": "wrong"}))


def test_a_uid_groups_and_extra_fields_are_impersonated_too(cluster):
    extra = {"example.com/scopes": ["view", "edit"]}
    user = {"token": cluster.token, "as": "someone", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": extra}
    review = session(cluster.write_kubeconfig(user), lambda api: api.post(SELF_REVIEWS, {"kind": "SelfSubjectReview"}))
    groups = ["a", "b", "system:authenticated"]
    assert review["status"]["userInfo"] == {"username": "someone", "uid": "7", "groups": groups, "extra": extra}


@pytest.mark.parametrize("context", [{"cluster": "test"}, {"cluster": "test", "user": ""}, None])
def test_a_kubeconfig_without_users_sends_no_credentials(context, cluster):
    config = cluster.write_kubeconfig({})
    content = json.loads(config.read_text())
    del content["users"]
    content["contexts"][0]["context"] = context or content["contexts"][0]["context"]
    config.write_text(json.dumps(content))
    access = asyncio.run(Credentials(str(config)).access())
    assert (access.server, access.headers) == (cluster.url, [])


def id_token(**claims) -> str:
    """An unsigned JWT whose payload has the two characters in which base64url differs from base64."""
    payload = base64.urlsafe_b64encode(json.dumps({"sub": "???>>>", **claims}).encode()).decode().rstrip("=")
    assert {"-", "_"} <= set(payload)
    return f"e30.{payload}.{SECRET}"


def oidc_user(token: str | None, **settings) -> dict:
    stored = {"id-token": token} if token else {}
    return {"auth-provider": {"name": "oidc", "config": {"client-id": "board", **stored, **settings}}}


def authorization_of(user: dict, folder) -> str | None:
    (folder / "config").write_text(_config(user))
    access = asyncio.run(Credentials(str(folder / "config")).access())
    return dict(access.headers).get("Authorization")


@pytest.mark.parametrize(
    ("token", "cause"),
    [(None, "has no id-token"), (id_token(exp=1), "has expired"), (id_token(exp=2**32), "refuses")],
    ids=["missing", "expired", "refused"],
)
def test_an_oidc_issuer_is_never_contacted_and_the_kubeconfig_is_never_written(token, cause, cluster, tmp_path):
    received = []

    async def issuer(request):
        received.append((request.method, await request.text()))
        tokens = {"id_token": cluster.token, "refresh_token": "second"}
        return web.json_response(tokens if request.method == "POST" else {"token_endpoint": str(request.url)})

    async def log_in():
        untrusted = Authority(tmp_path).client("issuer")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(untrusted.cert, untrusted.key)
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", issuer)
        server = Server(app)
        await server.start_server(ssl=tls)
        async with server:
            settings = {"client-secret": SECRET, "refresh-token": SECRET, "idp-issuer-url": str(server.make_url("/"))}
            config = cluster.write_kubeconfig(oidc_user(token, **settings))
            written = config.read_bytes()
            async with Api(Credentials(str(config))) as api:
                return await whoami(api), config.read_bytes() == written

    said, unchanged = asyncio.run(log_in())
    assert received == []
    assert unchanged
    assert cause in said
    assert "run kubectl first" in said
    assert SECRET not in said


@pytest.mark.parametrize("token", [id_token(exp=2**32), id_token(), "opaque"], ids=["valid", "no-expiry", "opaque"])
def test_an_id_token_needs_no_client_secret_and_no_issuer(token, tmp_path):
    assert authorization_of(oidc_user(token), tmp_path) == f"Bearer {token}"


def test_an_id_token_is_used_to_its_last_second_and_then_read_again(tmp_path):
    expires = int(time.time()) + 30
    (tmp_path / "config").write_text(_config(oidc_user(id_token(exp=expires))))
    assert asyncio.run(Credentials(str(tmp_path / "config")).access()).good_until == expires


@pytest.mark.parametrize("stale", [id_token(exp=1), id_token(exp=2**32)], ids=["expired", "refused"])
def test_an_id_token_that_kubectl_saves_is_taken_up(stale, cluster):
    account = Account(cluster)
    config = cluster.write_kubeconfig(oidc_user(stale))

    async def renew(api):
        assert "run kubectl first" in await whoami(api)
        config.write_text(config.read_text().replace(stale, account.token))
        await becomes(api, account.user)

    session(config, renew)


def test_the_gcp_provider_runs_its_command_and_saves_nothing(cluster, helper):
    helper.does("print(json.dumps({'credential': {'access_token': sys.argv[2], 'token_expiry': '2999-01-01T00:00Z'}}))")
    settings = {
        "access-token": "stale",
        "expiry": "2020-01-01T00:00:00.123456789Z",
        "cmd-path": str(cluster.home / helper.entry["command"]),
        "cmd-args": f"config {cluster.token}",
    }
    config = cluster.write_kubeconfig({"auth-provider": {"name": "gcp", "config": settings}})
    written = config.read_bytes()
    assert user_of(config) == "admin"
    assert config.read_bytes() == written
    helper.does("sys.exit('please log in again')")
    assert "exited with 1: please log in again" in user_of(config)


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ({"username": "me", "password": "pass"}, "Basic bWU6cGFzcw=="),
        ({"auth-provider": {"name": "gcp", "config": {"access-token": "stored"}}}, "Bearer stored"),
        ({"auth-provider": {"name": "azure"}, "token": "static"}, "Bearer static"),
        ({**oidc_user(id_token(exp=1)), "token": "static"}, "Bearer static"),
    ],
    ids=["password", "gcp", "token-beside-azure", "token-beside-oidc"],
)
def test_the_authorization_of_rarer_users(user, expected, tmp_path):
    assert authorization_of(user, tmp_path) == expected


def test_a_private_key_does_not_stay_in_a_temporary_file(tmp_path, monkeypatch):
    pair = Authority(tmp_path).client("someone")
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    authorization_of({"client-certificate-data": encoded(pair.cert), "client-key-data": encoded(pair.key)}, tmp_path)
    assert list(temporary.iterdir()) == []


def test_client_certificates_as_relative_files_and_as_data(cluster):
    pair = cluster.authority.client("by-certificate")
    as_files = {"client-certificate": pair.cert.name, "client-key": pair.key.name}
    as_data = {"client-certificate-data": encoded(pair.cert), "client-key-data": encoded(pair.key)}
    authority = {"certificate-authority": None, "certificate-authority-data": encoded(cluster.authority.cert)}
    assert user_of(cluster.write_kubeconfig(as_files)) == "by-certificate"
    assert user_of(cluster.write_kubeconfig(as_data, **authority)) == "by-certificate"
    mismatched = {**as_files, "client-key": cluster.authority.client("other").key.name}
    assert "not a matching, unencrypted PEM pair" in user_of(cluster.write_kubeconfig(mismatched))


def test_tls_is_verified_unless_the_kubeconfig_says_otherwise(cluster, tmp_path):
    def with_cluster(**entry):
        return user_of(cluster.write_kubeconfig({"token": cluster.token}, **entry))

    unverified = "TLS certificate cannot be verified"
    assert unverified in with_cluster(**{"certificate-authority": str(Authority(tmp_path).cert)})
    assert unverified in with_cluster(**{"certificate-authority": None})
    assert unverified in with_cluster(**{"tls-server-name": "another.invalid"})
    assert with_cluster(**{"certificate-authority": None, "insecure-skip-tls-verify": True}) == "admin"
    assert unverified in with_cluster(**{"certificate-authority": None, "insecure-skip-tls-verify": "false"})
    assert with_cluster(server=f"{cluster.url}/") == "admin"
    assert with_cluster(server=f"127.0.0.1:{cluster.port}") == "admin"


def test_a_token_is_never_sent_without_tls(cluster):
    config = cluster.write_kubeconfig({"token": SECRET}, server="http://127.0.0.1:8001")
    assert asyncio.run(Credentials(str(config)).access()).headers == []


def test_a_token_file_is_read_again_on_a_timer_and_outlives_its_loss(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(kubeconfig, "REREAD_SECONDS", 0)
    file, account = tmp_path / "token", Account(cluster)
    file.write_text(f"{cluster.token}\n")

    async def rotate(api):
        assert await whoami(api) == "admin"
        file.write_text(account.token)
        assert await whoami(api) == account.user
        file.unlink()
        assert await whoami(api) == account.user

    session(cluster.write_kubeconfig({"tokenFile": str(file), "token": "overridden"}), rotate)


def test_in_a_pod_the_token_rotates_under_a_running_service(cluster, proxy, serve, tmp_path):
    account = Account(cluster)
    account.grant(*checks.OTHER_RIGHTS, checks.QUEUE_RIGHTS, checks.WORKLOAD_RIGHTS, checks.CLUSTER_QUEUE_POSITIONS)
    (tmp_path / "token").write_text(account.token)
    (tmp_path / "ca.crt").write_bytes(cluster.authority.cert.read_bytes())
    # Only root can write to the real folder.
    mounted = f"import {credentials.__name__} as c; c.ACCOUNT_FOLDER = c.Path({str(tmp_path)!r})"
    service = serve(
        program=(sys.executable, "-c", f"{mounted}; from kueue_board.cli import main; main()"),
        env={"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(proxy.server_port)},
    )
    before = checks.positions(sound(service))

    proxy.spoil(lambda request: request.authorization == f"Bearer {account.token}", refuse(401))
    proxy.end_watches()
    reply = warned(service, "does not accept the credentials")
    assert (reply["meta"]["stale"], checks.positions(reply["rows"])) == (True, before)
    (tmp_path / "token").write_text(account.new_token())
    checks.ends_like_a_fresh_start(service, serve, "--kubeconfig", account.kubeconfig)
    assert account.token not in service.output


def test_a_plugin_gets_its_settings_and_runs_once_for_all_sources(cluster, helper):
    helper.does(
        "info = json.loads(os.environ['KUBERNETES_EXEC_INFO'])\n"
        f"assert info['spec']['cluster']['server'] == {cluster.url!r}\n"
        "sys.stderr.write('chatter' * 50_000)\n"
        "print(json.dumps({**info, 'status': {'token': sys.argv[1] + os.environ['REST']}}))"
    )
    settings = {"args": [cluster.token[:9]], "env": [{"name": "REST", "value": cluster.token[9:]}]}
    config = cluster.write_kubeconfig({"exec": {**helper.entry, **settings, "provideClusterInfo": True}})
    assert len(printed_rows(run_cli("get", "workloads", "-o", "json", "--kubeconfig", config))) == 6
    assert len(helper.runs) == 1


def test_a_plugin_is_told_about_the_cluster_as_by_kubectl(cluster, helper, tmp_path):
    helper.does(
        f"open({str(tmp_path / 'told')!r}, 'w').write(os.environ['KUBERNETES_EXEC_INFO'])\n"
        f"print(json.dumps({{'status': {{'token': {cluster.token!r}}}}}))"
    )
    extensions = [{"name": "other"}, {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}]
    with Tunnel(cluster) as tunnel:
        entry = {"tls-server-name": "localhost", "proxy-url": tunnel.url}
        user = {"exec": {**helper.entry, "provideClusterInfo": True}}
        assert user_of(cluster.write_kubeconfig(user, extensions=extensions, **entry)) == "admin"
    assert json.loads((tmp_path / "told").read_text())["spec"]["cluster"] == {
        **entry,
        "server": cluster.url,
        "certificate-authority-data": encoded(cluster.authority.cert),
        "config": {"audience": "x"},
    }


def test_a_plugin_runs_again_when_its_certificate_expires_or_its_token_is_refused(cluster, helper):
    pair, soon = cluster.authority.client("by-plugin"), time.strftime("%FT%TZ", time.gmtime(time.time() + 5))
    certificate = {"clientCertificateData": pair.cert.read_text(), "clientKeyData": pair.key.read_text()}
    helper.issues(**certificate, expirationTimestamp=soon)

    async def rotate(api):
        assert await whoami(api) == "by-plugin"
        helper.issues(token="refused")
        await becomes(api, "does not accept the credentials")
        helper.does("sys.exit('please log in again')")
        await becomes(api, "exited with 1: please log in again")
        runs = len(helper.runs)
        await asyncio.gather(*(whoami(api) for _ in range(20)))
        assert len(helper.runs) <= runs + 2
        helper.issues(token=cluster.token)
        await becomes(api, "admin")

    session(cluster.write_kubeconfig({"exec": helper.entry}), rotate)


def test_a_plugins_failures_are_named_and_its_output_is_not_quoted(cluster, helper, monkeypatch):
    config = cluster.write_kubeconfig({"exec": helper.entry})
    helper.does(f"print({SECRET!r})")
    line = only_line(run_cli("get", "workloads", "--kubeconfig", config))
    assert ("printed no ExecCredential" in line, SECRET in line) == (True, False)

    missing = {**helper.entry, "command": "./missing", "installHint": "Install it\nlike so."}
    said = user_of(cluster.write_kubeconfig({"exec": missing}))
    assert "./missing cannot be run: No such file or directory; Install it like so." in said

    monkeypatch.setattr(plugin, "PLUGIN_SECONDS", 3)
    helper.does("time.sleep(600)")
    assert "did not answer in 3 s" in user_of(config)
    with pytest.raises(ProcessLookupError):
        os.kill(helper.runs[-1], 0)


def test_a_proxy_from_the_kubeconfig_or_the_environment(cluster, monkeypatch):
    user = {"token": cluster.token}
    with Tunnel(cluster) as tunnel:
        with_password = tunnel.url.replace("//", "//me:pass@")
        assert user_of(cluster.write_kubeconfig(user, **{"proxy-url": with_password})) == "admin"
        monkeypatch.setenv("HTTPS_PROXY", tunnel.url)
        assert user_of(cluster.kubeconfig) == "admin"
        behind = {"server": "https://api.invalid:6443", "tls-server-name": "localhost"}
        assert user_of(cluster.write_kubeconfig(user, **behind)) == "admin"
    assert tunnel.asked == [(f"127.0.0.1:{cluster.port}", "Basic bWU6cGFzcw=="), ("api.invalid:6443", None)]
    for broken in (f"http://me:{SECRET}@127.0.0.1:{free_port()}", f"http://me:{SECRET}@127.0.0.1:port"):
        said = user_of(cluster.write_kubeconfig(user, **{"proxy-url": broken}))
        assert ("proxy" in said, SECRET in said) == (True, False)


@pytest.mark.parametrize(
    ("host", "proxied"),
    [
        *[
            (host, True)
            for host in ("api.invalid", "198.51.100.7", "corp.example", "notcorp.example", "a.port.example")
        ],
        *[(host, False) for host in ("api.inside.invalid", "192.0.2.7", "a.b.CORP.example", "a.ours.example")],
        *[(host, False) for host in ("localhost", "127.0.0.2", "[::1]")],
    ],
)
def test_no_proxy_takes_domains_and_address_ranges(host, proxied, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", ".inside.invalid, 192.0.2.0/24,*.corp.example,*.ours.example:6443,*.port.example:1")
    assert proxy_from_environment(f"https://{host}:6443") == ("http://proxy.invalid:3128" if proxied else None)


def test_several_files_are_merged_as_kubectl_does(cluster, tmp_path, monkeypatch):
    whole, account = json.loads(cluster.kubeconfig.read_text()), Account(cluster)
    (tmp_path / "token").write_text(account.token)
    first = {
        "current-context": "mine",
        "contexts": [{"name": "mine", "context": {"cluster": "test", "user": "me", "namespace": "vision"}}],
        "users": [{"name": "me", "user": {"tokenFile": "token"}}],
    }
    (tmp_path / "first").write_text(json.dumps(first))
    (tmp_path / "empty").touch()
    (tmp_path / "comments").write_text("# nothing yet\n")
    (tmp_path / "no-users").write_text("kind: Config\ncurrent-context: ''\nclusters: null\n")
    last = cluster.home / "merged-last"
    last.write_text(json.dumps({**whole, "users": [*whole["users"], {"name": "me", "user": {"token": "hidden"}}]}))
    names = ("missing", "empty", "comments", "no-users", "first")
    files = os.pathsep.join(map(str, (*(tmp_path / name for name in names), last)))
    monkeypatch.setenv("KUBECONFIG", files)
    assert (user_of(None), Credentials().namespace) == (account.user, "vision")
    assert user_of(None, context="test") == "admin"
    done = run_cli("get", "cluster-queues", "-o", "json", "--context", "test", env={"KUBECONFIG": files})
    assert len(printed_rows(done)) == 1


def _config(user=None, context=None, **cluster) -> str:
    return json.dumps(
        {
            "current-context": "c",
            "contexts": [{"name": "c", "context": context or {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_port()}", **cluster}}],
            "users": [{"name": "u", "user": user or {"token": SECRET}}],
        }
    )


WRONG = {
    "does not exist": None,
    "it is empty": "",
    "line 2 is not valid YAML": f"users:\n- token: {SECRET}: [",
    "it is not a kubeconfig": f"- {SECRET}",
    "it has no current context; its contexts are: c": _config().replace("current-context", "other"),
    "it has no user gone; its users are: u": _config(context={"cluster": "c", "user": "gone"}),
    "it has no cluster gone": _config(context={"cluster": "gone"}),
    "must look like https://host:6443": _config(server="https://[oops"),
    "only HTTP and HTTPS proxies": _config(**{"proxy-url": "socks5://127.0.0.1:1080"}),
    "need a user to impersonate": _config({"token": SECRET, "as-uid": "7"}),
    "is not a kubeconfig with": _config({"token": SECRET, "as": "someone", "as-groups": "no-list"}),
    "needs a command and an apiVersion": _config({"exec": {"args": [SECRET]}}),
}
MAY_PASS = {
    "missing.crt": _config(**{"certificate-authority": "missing.crt"}),
    "authority is not a PEM certificate": _config(**{"certificate-authority-data": "bm9wZQ=="}),
    "missing-token: No such file or directory": _config({"tokenFile": "missing-token"}),
    "its token is not one line of text": _config({"token": f"{SECRET}\nmore"}),
    "auth-provider azure is not supported": _config({"auth-provider": {"name": "azure", "config": {"a": SECRET}}}),
    "gcp auth-provider has neither": _config({"auth-provider": {"name": "gcp"}}),
    "cannot be used": _config({"token": None, "client-key-data": SECRET}),
}


@pytest.mark.parametrize(("cause", "text"), WRONG.items(), ids=WRONG)
def test_a_wrong_kubeconfig_is_named_without_its_secrets(cause, text, tmp_path):
    if text is not None:
        (tmp_path / "config").write_text(text)
    with pytest.raises(credentials.BoardError, match=cause) as failure:
        Credentials(str(tmp_path / "config"))
    assert (str(tmp_path / "config") in str(failure.value), SECRET in str(failure.value)) == (True, False)


@pytest.mark.parametrize(("cause", "text"), MAY_PASS.items(), ids=MAY_PASS)
def test_wrong_credentials_are_named_without_their_secrets(cause, text, tmp_path):
    (tmp_path / "config").write_text(text)
    said = user_of(tmp_path / "config")
    assert (cause in said, SECRET in said) == (True, False), said


@pytest.mark.parametrize("command", [("serve", "--port", "0"), ("get", "workloads")])
def test_a_wrong_kubeconfig_gives_one_line(command, cluster):
    assert "no cluster found" in only_line(run_cli(*command))
    line = only_line(run_cli(*command, "--kubeconfig", cluster.kubeconfig, "--context", "typo"))
    assert line.endswith("it has no context typo; its contexts are: test")


def test_serve_says_once_that_a_file_is_missing_and_waits_for_it(cluster, serve, tmp_path):
    service = serve("--kubeconfig", cluster.write_kubeconfig({"tokenFile": str(tmp_path / "token")}), wait="alive")
    eventually(lambda: "token: No such file" in service.output, "the cause")
    assert len(service.output.splitlines()) == 2
    (tmp_path / "token").write_text(cluster.token)
    assert len(sound(service.wait("ready"))) == 6
