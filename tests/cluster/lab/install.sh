#!/bin/bash
# install.sh CONDA_BIN: gathers the lab's programs. Does its work again only when this file has changed.
set -euo pipefail
. "$(dirname "$0")/common.sh"
mkdir -p "$LAB"
ln -sfn "$1" "$LAB/conda"
! cmp -s "$0" "$DEBIAN/installed" || exit 0

rm -rf "$DEBIAN"
mkdir -p "$DEBIAN"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

# Apt with private lists, on one release of the host's mirror. A release pins the upstream versions.
apt_in() {
  local dir=$work/$1
  local apt=(apt-get -qq -y -o Dir::Etc::sourcelist=/dev/null -o Dir::Etc::sourceparts="$dir"
    -o Dir::State::lists="$dir/lists" -o Dir::Cache="$dir" -o Dir::Cache::archives="$work"
    -o APT::Sandbox::User=root -o Debug::NoLocking=true)
  mkdir -p "$dir/lists/partial" "$work/partial"
  awk 'NF == 0 {exit} !/^#/' "$APT_SOURCES" | sed "s/^Suites:.*/Suites: $1/" >"$dir/debian.sources"
  "${apt[@]}" -o APT::Update::Post-Invoke::=true update
  "${apt[@]}" "${@:2}"
}

cd "$work"
# conda-forge's etcd 3.4 cannot serve the API server's streaming lists; Debian 13's is 3.5.
apt_in trixie download etcd-server
# containerd 1.6, runc 1.1, buildah 1.28, and whichever of their libraries the host lacks.
apt_in bookworm install --download-only --reinstall --no-install-recommends \
  buildah catatonit containerd containernetworking-plugins iproute2 mmdebstrap nftables runc
for package in *.deb; do dpkg --extract "$package" "$DEBIAN"; done
cp "$SCRIPTS/install.sh" "$DEBIAN/installed"
