# shellcheck shell=bash
# A single node, from the real control plane, kubelet and containerd. Its authentication is suitable only for tests.
export PATH=$CACHE/kubernetes/bin:$PATH KUBECONFIG=$PWD/inner.kubeconfig KUBECACHEDIR=$PWD/kubecache
node=10.99.0.1 api=10.96.0.1 dns=10.96.0.10
token=$(generate_token)

# The kubelet would otherwise set these for the whole machine.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp -p .)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
mount --bind /dev/null /dev/kmsg
for address in $node $api $dns; do ip address add "$address/32" dev lo; done

mkdir cni
cat >cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "10.99.1.0/24", "routes": [{"dst": "10.96.0.0/12"}]}}]}
END
cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni" }
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
clusterDNS: [$dns]
protectKernelDefaults: true
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 100Mi }
END

# print_kubeconfig PORT
print_kubeconfig() {
  cat <<END
current-context: test
contexts: [{ name: test, context: { cluster: test, user: test } }]
clusters: [{ name: test, cluster: { server: "https://127.0.0.1:$1", certificate-authority: $PWD/apiserver.crt } }]
users: [{ name: test, user: { token: "$token" } }]
END
}

openssl genrsa -out accounts.key 2>/dev/null
echo "$token,admin,1,system:masters" >tokens.csv
print_kubeconfig 6443 >"$KUBECONFIG"
start_daemon containerd --config containerd.toml
start_daemon etcd --unsafe-no-fsync
start_daemon kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=$node \
  --service-cluster-ip-range=10.96.0.0/24 --cert-dir=. --token-auth-file=tokens.csv --authorization-mode=RBAC \
  --service-account-{issuer,key-file,signing-key-file}=accounts.key --kubelet-preferred-address-types=Hostname

wait_for ctr version
ctr --namespace k8s.io images import "$CACHE/images/kubernetes.tar" >&2
wait_for kubectl get --raw /readyz
start_daemon kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 --root-ca-file=apiserver.crt
start_daemon kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
start_daemon kubelet --kubeconfig="$KUBECONFIG" --config=kubelet.yaml --root-dir="$PWD/kubelet" \
  --hostname-override=localhost --node-ip=$node

# There is no kube-proxy and no DNS server, so these answer at the two addresses that every cluster serves.
start_daemon socat TCP-LISTEN:443,bind=$api,fork,nodelay TCP:127.0.0.1:6443,nodelay
start_daemon socat TCP-LISTEN:53,bind=$dns,fork EXEC:"echo reached"
start_daemon bash "$(dirname "$0")/network-policies.sh"

wait_for kubectl get serviceaccount default
wait_for kubectl wait --for=condition=Ready node/localhost
port=$(publish_port 6443)
print_kubeconfig "$port" >kubeconfig
echo "KUBECONFIG=$PWD/kubeconfig"
echo "KUBECACHEDIR=$KUBECACHEDIR"
echo "PATH=$PATH"
echo "TSUGI_TEST_PEER=$dns/53"
