#!/bin/sh
# make deploy IMAGE=REPOSITORY[:TAG] [ARGS=helm flags] [NAMESPACE=…] [GRAFANA_NAMESPACE=…] [PLATFORM=…] [DOCKER=podman]
set -eu
cd "$(dirname "$0")/.."

fail() {
  echo "make deploy: $*" >&2
  exit 1
}

image=${1:-}
case $image in
  "") fail "set IMAGE to a repository that your cluster can pull from, such as IMAGE=registry.example.com/kueue-board" ;;
  *@*) fail "IMAGE takes a tag, not a digest: the digest is known only after the push" ;;
esac
shift
case ${image##*/} in
  *:*) repository=${image%:*} tag=${image##*:} ;;
  *) repository=$image tag=$(sed -n 's/^appVersion: "\(.*\)"$/\1/p' helm/kueue-board/Chart.yaml) ;;
esac
docker=${DOCKER:-docker} namespace=${NAMESPACE:-kueue-board}
for program in "$docker" kubectl helm; do
  command -v "$program" >/dev/null || fail "$program is not on the PATH"
done
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

context=$(kubectl config current-context)
echo "Deploying to the namespace $namespace of $context"
platform=${PLATFORM:-}
if [ -z "$platform" ]; then
  nodes=$(kubectl get nodes -o 'jsonpath={range .items[*]}linux/{.metadata.labels.kubernetes\.io/arch}{"\n"}{end}')
  platform=$(echo "$nodes" | grep '/.' | sort -u | paste -s -d , -)
fi

# Prints "NAMESPACE RELEASE NAME" for each object, in every namespace, that a Helm release made.
find_objects() {
  kubectl get "$1" --all-namespaces --selector "$2,app.kubernetes.io/instance" -o \
    'jsonpath={range .items[*]}{.metadata.namespace} {.metadata.labels.app\.kubernetes\.io/instance} {.metadata.name}{"\n"}{end}'
}
crd=$(kubectl get crd prometheuses.monitoring.coreos.com --ignore-not-found -o name)
stacks=
[ -z "$crd" ] || stacks=$(find_objects prometheuses.monitoring.coreos.com app.kubernetes.io/part-of=kube-prometheus-stack)
grafanas=$(find_objects deployments,statefulsets app.kubernetes.io/name=grafana)

if [ -n "${GRAFANA_NAMESPACE:-}" ]; then
  grafanas=$(echo "$grafanas" | awk -v wanted="$GRAFANA_NAMESPACE" '$1 == wanted')
fi
# A stack's Grafana belongs to the stack's release, and goes before any other.
releases=$(echo "$stacks" | cut -d ' ' -f 2 | paste -s -d ' ' -)
preferred=$(echo "$grafanas" | awk -v releases=" $releases " 'index(releases, " " $2 " ")')
grafanas=${preferred:-$grafanas}
places=$(echo "$grafanas" | cut -d ' ' -f 1 | sort -u | paste -s -d ' ' -)
case $places in *" "*) fail "Grafana runs in several namespaces ($places): choose one with GRAFANA_NAMESPACE" ;; esac
read -r grafana_namespace grafana_release grafana_name <<END
$grafanas
END
own=$(echo "$stacks" | awk -v release="$grafana_release" -v place="$grafana_namespace" '$2 == release && $1 == place')
read -r stack_namespace stack_release _ <<END
${own:-$stacks}
END

: >"$scratch/found.yaml"
[ -z "$grafana_namespace" ] || echo "grafana: {datasource: {namespace: '$grafana_namespace'}}" >"$scratch/found.yaml"
[ -z "$stack_release" ] || cat >>"$scratch/found.yaml" <<END
networkPolicy: {prometheusNamespace: '$stack_namespace'}
serviceMonitor: {enabled: true, labels: {release: '$stack_release'}}
prometheusRule: {enabled: true, labels: {release: '$stack_release'}}
END
# Later values win: what was found, then what the release already has, then this run's.
installed=$(helm list --namespace "$namespace" --deployed --failed --filter '^kueue-board$' --short)
: >"$scratch/installed.yaml"
[ -z "$installed" ] || helm get values kueue-board --namespace "$namespace" --output yaml >"$scratch/installed.yaml"
set -- --namespace "$namespace" --values "$scratch/found.yaml" --values "$scratch/installed.yaml" \
  --set-string "image.repository=$repository,image.tag=$tag" \
  ${GRAFANA_NAMESPACE:+--set-string "grafana.datasource.namespace=$GRAFANA_NAMESPACE"} "$@"
# Wrong values should stop it before the build.
helm upgrade --install kueue-board helm/kueue-board "$@" --dry-run=server >/dev/null

"$docker" build ${platform:+--platform "$platform"} --tag "$repository:$tag" .
"$docker" push "$repository:$tag" >"$scratch/pushed"
# The digest makes the Pods restart when a tag is pushed again. Podman prints none.
digest=$(sed -n 's/.*digest: \(sha256:[0-9a-f]*\).*/\1/p' "$scratch/pushed" | tail -n 1)
helm upgrade --install kueue-board helm/kueue-board --create-namespace --set-string "image.digest=$digest" "$@"

echo
echo "Left to do:"
echo "- Wait for the service: kubectl -n $namespace rollout status deployment -l app.kubernetes.io/instance=kueue-board"
[ -n "$digest" ] || echo "- The push printed no digest, so Nodes that already have $repository:$tag keep theirs. Use a new tag each time."
if [ -n "$grafana_name" ]; then
  echo "- Add the Infinity plugin to the values of the Helm release $grafana_release in $grafana_namespace, as shown above."
  echo "- Open the dashboards: kubectl -n $grafana_namespace port-forward service/$grafana_name 3000:80"
  echo "  and browse to http://127.0.0.1:3000/d/kueue-board-overview"
else
  echo "- No Grafana from a Helm chart was found${GRAFANA_NAMESPACE:+ in $GRAFANA_NAMESPACE}. Connect yours: docs/grafana.md"
fi
[ -n "$stack_release" ] || echo "- No kube-prometheus-stack was found. History and the alerts need a Prometheus: docs/metrics.md"
