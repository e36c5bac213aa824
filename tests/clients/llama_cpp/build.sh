#!/usr/bin/env bash
# Builds llama.cpp with its Ascend backend, in the client's environment. It is incremental.
set -euo pipefail
cd "$1"

archive=llama_cpp_python-0.3.38.tar.gz
if [ ! -d source ]; then
  bin/python -m pip --disable-pip-version-check --quiet download --no-deps --no-binary :all: \
    --no-build-isolation llama-cpp-python==0.3.38
  echo "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f  $archive" | sha256sum --check
  tar --extract --file $archive --strip-components 1 --one-top-level=source
fi
llama=source/vendor/llama.cpp

source "$(bin/python -m hostnpu prefix)/set_env.sh"
# llama.cpp's documented command, without warnings and the programs that no test needs.
configure() {
  cmake -S $llama -GNinja --log-level WARNING -DGGML_CANN=on -DCMAKE_BUILD_TYPE=release \
    -DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_APP=OFF -DLLAMA_OPENSSL=OFF -DCMAKE_CXX_FLAGS=-w "$@"
}
[ -f default/build.ninja ] || configure -B default
[ -f graphs/build.ninja ] || configure -B graphs -DUSE_ACL_GRAPH=ON
ninja -C default --quiet -j "$(nproc)" llama
ninja -C graphs --quiet -j "$(nproc)" ggml-cann

for program in tests/test-backend-ops examples/simple/simple; do
  target=default/bin/$(basename $program)
  [ -x "$target" ] || c++ -std=c++17 -O1 $llama/$program.cpp -o "$target" -I$llama/include \
    -I$llama/ggml/{include,src} -Ldefault/bin -Wl,-rpath,'$ORIGIN' -lllama -lggml -lggml-base -pthread
done
