# shellcheck shell=bash
# ./dev dist

source tools/package.sh
source tools/wheel.sh
make_dist dist
name=tensorand-$(dist/bin/tensorand --version)-linux-$(uname -m)
tar --create --gzip --file "$name.tar.gz" --transform "s|^dist|$name|" dist
make_wheel "$bin" dist
ls "$name.tar.gz" dist/*.whl
