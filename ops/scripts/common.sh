# shellcheck shell=bash disable=SC2034
# Sourced by the commands in ops/: what each needs from Debian 12, and how it gets it.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rollway
# Debian's Python packages are visible only to Debian's interpreter.
python=/usr/bin/python3
export PYTHONPATH=$root/ops

build_packages=(
  cmake g++ ninja-build patch
  libabsl-dev libasio-dev libbz2-dev libcli11-dev libfmt-dev liblz4-dev liblzma-dev libpcre2-dev librdkafka-dev
  libprotozero-dev libsnappy-dev libsodium-dev libspdlog-dev libssl-dev libxxhash-dev libyaml-cpp-dev libzookeeper-mt-dev
  libzstd-dev libdeflate-dev libcpp-httplib-dev node-llhttp rapidjson-dev tzdata zlib1g-dev
  libmaxminddb-dev libyaml-dev
)
server_packages=(
  default-jre-headless libslf4j-java libzookeeper-java maven openssl python3 python3-confluent-kafka python3-kazoo
  python3-dateutil python3-pip python3-requests python3-zstandard
)
test_packages=(
  chromium chromium-driver graphviz python3-selenium
  ca-certificates systemd
  libgmock-dev libgtest-dev logrotate python3-avro python3-jsonschema python3-nacl python3-pytest
  python3-pytest-xdist bsdutils curl golang-go python3-lz4 python3-snappy python3-xxhash python3-zstandard rsyslog
  bzip2 lz4 xz-utils zstd
  python3-boto3
  uap-core
  clickhouse-client tinyproxy-bin
)
lint_packages=(clang-22 clang-format-22 clang-tidy-22 git libgmock-dev libgtest-dev python3-venv shellcheck)
sanitizer_packages=(clang-22 libclang-rt-22-dev libgmock-dev libgtest-dev llvm-22)
bench_packages=(bindfs iproute2 python3-xxhash rsyslog rsyslog-kafka)
package_packages=(dpkg-dev file)

say() {
  echo "==> $*" >&2
}

# Installs those of the named packages that are missing.
need() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian, so nothing is installed. It needs the equivalents of: $*"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}"
      exit 1
    fi
    as_root=(sudo)
  fi
  say "Installing${as_root[*]:+ with sudo}: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# configure FOLDER [CMAKE OPTION...]
configure() {
  cmake -S "$root" -B "$root/$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}

# compile FOLDER TARGET... Ninja's own choice of jobs overloads a small machine.
compile() {
  cmake --build "$root/$1" --parallel "$(nproc)" --target "${@:2}" >&2
}

# configure_sanitized address|thread: the folder build-address or build-thread. The first serves ops/fuzz too.
configure_sanitized() {
  local -A sanitizers=([address]="address,undefined,fuzzer-no-link" [thread]=thread)
  need "${build_packages[@]}" "${sanitizer_packages[@]}"
  configure "build-$1" -DCMAKE_BUILD_TYPE=Sanitized -DROLLWAY_SANITIZE="${sanitizers[$1]}" -DROLLWAY_TESTS=ON \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22
}

# Whether the arguments only ask for help, which needs no build.
asks_for_help() {
  [[ " $* " == *" --help "* || " $* " == *" -h "* ]]
}

# For a command that runs a fleet, given its arguments.
need_servers_and_programs() {
  need "${server_packages[@]}"
  [[ -n ${ROLLWAY_BIN:-} ]] || asks_for_help "$@" || "$root/ops/build"
}
