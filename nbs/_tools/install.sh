#!/bin/sh
# install.sh quarto|katex: put a tool that the site needs into .tools, or say how to get it.
set -eu

QUARTO_VERSION=1.9.38
KATEX_VERSION=0.16.9
tools=$PWD/.tools
conda=$(command -v micromamba || command -v mamba || command -v conda || true)

from_conda_forge() { # FOLDER ARGUMENT...
    [ -n "$conda" ] && "$conda" create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

install_quarto() {
    if found=$(command -v quarto); then
        launch="'$found'"
    elif from_conda_forge "$tools/quarto" "quarto=$QUARTO_VERSION"; then
        # This build finds its parts only in an activated environment. It misplaces its native HTML parser, and
        # would fall back on a slower one.
        parser="QUARTO_DENO_DOM=$tools/quarto/lib/deno_dom.so"
        launch="'$conda' run --prefix '$tools/quarto' env '$parser' '$tools/quarto/bin/quarto'"
    elif uv venv --quiet --clear "$tools/quarto" &&
        uv pip install --quiet --python "$tools/quarto" "quarto-cli==$QUARTO_VERSION"; then
        launch="'$tools/quarto/bin/quarto'"
    else
        echo "Could not install Quarto. Get it from https://quarto.org/docs/get-started/ and try again." >&2
        exit 1
    fi
    printf '#!/bin/sh\nexec %s "$@"\n' "$launch" >"$tools/bin/quarto"
    chmod +x "$tools/bin/quarto"
}

install_katex() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    if command -v npm >/dev/null && (cd "$scratch" && npm pack --silent "katex@$KATEX_VERSION" >/dev/null); then
        tar -xzf "$scratch"/katex-*.tgz -C "$scratch"
    elif ! from_conda_forge "$scratch/env" --no-deps "katex=$KATEX_VERSION"; then
        echo "Could not fetch KaTeX, which typesets the site's maths. Install npm or conda and try again," >&2
        echo "or unpack a release from https://katex.org so that .tools/katex/katex.min.js exists." >&2
        exit 1
    fi
    cp -RL "$(dirname "$(find "$scratch" -name katex.min.js | head -n 1)")" "$tools/katex"
}

mkdir -p "$tools/bin"
echo "Installing $1 into .tools"
"install_$1"
