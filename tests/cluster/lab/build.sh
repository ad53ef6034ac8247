#!/bin/bash
# build.sh base                       the pause image, and a stand-in for the python:*-slim base image
# build.sh NAME FOLDER [OPTION...]    FOLDER/Dockerfile as localhost/NAME:dev
# Images land in one OCI layout, where an unchanged layer is never written twice.
set -euo pipefail
. "$(dirname "$0")/common.sh"
[ -n "${IN_MOUNT_NAMESPACE:-}" ] || IN_MOUNT_NAMESPACE=1 exec unshare --mount "$0" "$@" # Hides overlay mounts.
mkdir -p "$LAB/build" "$LAB/images"
# buildah starts itself again with an empty environment, so its libraries must be in this namespace's cache.
ldconfig -X -i -C "$LAB/build/ld.so.cache" "$DEBIAN/usr/lib/x86_64-linux-gnu"
mount --bind "$LAB/build/ld.so.cache" /etc/ld.so.cache
policy=$LAB/build/policy.json
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$policy" # Every image is built here.

store() { buildah --root "$LAB/build/storage" --runroot "$LAB/build/run" --storage-driver overlay "$@"; }
signed() { store "$1" --signature-policy "$policy" "${@:2}"; }
export_image() { signed push -q --disable-compression "localhost/$1:dev" "oci:$LAB/images:localhost/$1:dev"; }
from_scratch() { # NAME, a file or archive to add, options for `buildah config`
  local container
  container=$(signed from scratch)
  store add -q "$container" "$2" /
  store config "${@:3}" "$container"
  signed commit -q --rm "$container" "localhost/$1:dev"
}

if [ "$1" = base ]; then
  ! cmp -s "$0" "$LAB/build/base-built" || exit 0
  from_scratch pause "$DEBIAN/usr/bin/catatonit" --entrypoint '["/catatonit", "-P"]' --user 65535:65535
  export_image pause
  mmdebstrap --quiet --variant=essential \
    --include=python3,python3-venv,python-is-python3,ca-certificates,libstdc++6 \
    --aptopt='Acquire::Check-Valid-Until "false"' --aptopt='Acquire::Check-Date "false"' \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm "$LAB/build/rootfs.tar" "$APT_SOURCES"
  from_scratch python-base "$LAB/build/rootfs.tar" --cmd python3 \
    --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin --env LANG=C.UTF-8
  rm "$LAB/build/rootfs.tar"
  cp "$0" "$LAB/build/base-built"
else
  certificates=/etc/ssl/certs/ca-certificates.crt # So that pip trusts whatever the host trusts.
  signed build --layers --isolation chroot --pull-never --network host \
    --volume $certificates:$certificates:ro --build-arg BASE_IMAGE=localhost/python-base:dev \
    --tag "localhost/$1:dev" "${@:3}" "$2"
  export_image "$1"
fi
