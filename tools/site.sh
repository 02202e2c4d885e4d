# shellcheck shell=bash
# ./dev site

build
enter_python "$TENSORAND_ENV" tools/site-requirements.txt
rm -rf out/site-source
generate_stubs
PYTHONPATH=$PWD/client/python run_tool site_pages "$bin" out/site-source
NO_MKDOCS_2_WARNING=1 mkdocs build --strict
echo "The manual is in out/site/index.html. Its search needs a server: python3 -m http.server -b 127.0.0.1 -d out/site"
