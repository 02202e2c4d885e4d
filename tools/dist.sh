# shellcheck shell=bash
# ./dev dist

source tools/package.sh
make_dist dist
name=tensorand-$(version)-linux-$(machine)
tar --create --gzip --file "$name.tar.gz" --transform "s|^dist|$name|" dist
make_core_tarball .
make_wheel dist
ls "$name.tar.gz" "${name/-/-core-}.tar.gz" dist/*.whl
