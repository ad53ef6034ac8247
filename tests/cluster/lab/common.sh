# Shared by every script here. SCRIPTS holds the scripts; LAB holds programs, images and the cluster's state.
SCRIPTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
LAB=${XDG_CACHE_HOME:-$HOME/.cache}/kuberl-tests/lab
STATE=$LAB/state
DEBIAN=$LAB/debian # Packages are unpacked here, never installed: the host's own containerd stays as it is.
APT_SOURCES=/etc/apt/sources.list.d/debian.sources
NAME=kuberl-lab # The prefix of the network namespaces, and the name of the cgroup subtree.
API=10.200.0.1

export PATH=$DEBIAN/usr/bin:$DEBIAN/usr/sbin:$DEBIAN/bin:$DEBIAN/sbin:$LAB/conda:/usr/sbin:/usr/bin:/sbin:/bin
export LD_LIBRARY_PATH=$DEBIAN/usr/lib/x86_64-linux-gnu:$DEBIAN/lib/x86_64-linux-gnu
export KUBECONFIG=$STATE/admin.conf KUBECACHEDIR=$STATE/kubecache
