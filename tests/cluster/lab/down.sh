#!/bin/bash
# Ends everything that up.sh started, found by membership of its cgroups, and removes its state. Safe to repeat.
set -uo pipefail
. "$(dirname "$0")/common.sh"
cgroups=$(cat "$STATE/cgroups" 2>/dev/null)
for _ in {1..100}; do
  pids=$(for cgroup in $cgroups; do find "$cgroup" -name cgroup.procs -exec cat {} + 2>/dev/null; done | sort -u)
  [ -n "$pids" ] || break
  kill -KILL $pids 2>/dev/null
  sleep .1
done
for cgroup in $cgroups; do [ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -delete || exit 1; done
for namespace in /run/netns/"$NAME"-*; do [ ! -e "$namespace" ] || ip netns del "${namespace##*/}"; done
if [ -d "$STATE/log" ]; then
  rm -rf "$LAB/last-logs"
  mv "$STATE/log" "$LAB/last-logs"
fi
rm -rf --one-file-system "$STATE"
