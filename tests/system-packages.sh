#!/bin/sh
# Installs the Debian packages that the tests use, where it has the right to. Tests that lack one are skipped by name.
set -eu

missing=""
need() { # A package, then a command that succeeds when it, or another that does its job, is there.
  package=$1
  shift
  "$@" >/dev/null 2>&1 || missing="$missing $package"
}
need g++ which g++
need clang-19 sh -c 'which clang++ || which clang++-19'
need libclang-rt-19-dev sh -c 'ls "$($(which clang++ || which clang++-19) -print-resource-dir)"/lib/*/libclang_rt.asan*'
need postgresql sh -c 'which initdb || ls /usr/lib/postgresql/*/bin/initdb'
need redis-server which redis-server
[ "$(uname -m)" != x86_64 ] || need g++-aarch64-linux-gnu which aarch64-linux-gnu-g++
[ "$(uname -m)" = x86_64 ] || need adb which adb # adbutils brings its own only for x86-64.
need chromium which chromium
need cmake which cmake
need prometheus which prometheus promtool
need openssl which openssl
need curl which curl
need wget which wget
need systemd which systemd-analyze
need qemu-user which qemu-aarch64
need llvm-19 which llvm-mca-19
need mksh which mksh
need toybox which toybox
need lld-19 sh -c '"$($(which clang++ || which clang++-19) -print-prog-name=ld.lld)" --version'

has_compose() { docker compose version || docker-compose config --help | grep -e --format; } >/dev/null 2>&1
case $(cat /etc/debian_version 2>/dev/null) in
12* | bookworm*)
  need g++-11 which g++-11 # The oldest gcc that this release has.
  # It has only Compose 1, which cannot read docker-compose.yml.
  if ! has_compose && [ "$(id -u)" = 0 ] && which micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix /opt/docker-compose --channel conda-forge docker-compose >/dev/null &&
      ln -sf /opt/docker-compose/bin/docker-compose /usr/local/bin/
  fi
  has_compose || echo "The deployment's tests will be skipped. To run them, install Docker Compose 2 or later."
  ;;
*)
  need g++-12 which g++-12
  need docker-compose has_compose
  ;;
esac

[ -n "$missing" ] || exit 0
if [ "$(id -u)" = 0 ] && which apt-get >/dev/null; then
  export DEBIAN_FRONTEND=noninteractive
  # shellcheck disable=SC2086
  apt-get update -qq && apt-get install -qq -y --no-install-recommends $missing >/dev/null && exit 0
fi
echo "Some tests will be skipped. To run them: sudo apt-get install$missing"
