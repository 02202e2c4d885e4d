# shellcheck shell=bash
# ./dev site

build
enter_python "$TENSORAND_ENV" tools/site-requirements.txt
rm -rf out/site-source
run_tool site_pages "$bin" out/site-source
NO_MKDOCS_2_WARNING=1 mkdocs build --strict
echo "The manual is in out/site/index.html."
