#!/usr/bin/env bash
# Install repcheck each way that the README offers, in clean environments, and run the main job.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
tools=$root/.toolchain/conda/bin
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cp "$root"/tools/install/main_job.* "$scratch"
cd "$scratch"
unset PYTHONPATH RETICULATE_PYTHON R_LIBS
export MPLBACKEND=Agg R_USER_CACHE_DIR=$scratch/cache PATH=$tools:$PATH
passed=0

pass() { passed=$((passed + 1)); echo "ok    $1"; }
pip() { clean/bin/python -m pip --quiet --disable-pip-version-check "$@"; }

# Every clone is made as Git makes it on Windows, where a symbolic link becomes a text file.
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.symlinks GIT_CONFIG_VALUE_0=false
git clone --quiet "$root" clone
ln -s "$root/.venv" clone/.venv
(cd clone && make --silent -o .venv/.ready dist >../dist.log 2>&1) || { cat dist.log; exit 1; }

"$tools/python" -m venv clean
for source in clone/dist/*.whl clone/dist/repcheck-*.tar.gz ./clone/python "git+file://$root#subdirectory=python"; do
  pip install "$source"
  clean/bin/python main_job.py
  pass "Python, from $source"
  pip uninstall --yes repcheck
done

pip install --no-compile clone/dist/*.whl
mkdir home
find clean -path '*/repcheck/*' -name __pycache__ -prune -exec rm -r {} +
chmod -R a-w clean home
# Root writes anywhere unless it gives up that right.
locked=(env -u XDG_CACHE_HOME -u NUMBA_CACHE_DIR "HOME=$scratch/home")
[[ $(id -u) != 0 ]] || locked+=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override)
"${locked[@]}" sh -c '! touch home/probe 2>/dev/null'
"${locked[@]}" clean/bin/python main_job.py
pass "Python, read-only"
chmod -R u+w clean
pip uninstall --yes repcheck

mkdir tarball folder
R CMD INSTALL --library=tarball clone/dist/repcheck_*.tar.gz >install.log 2>&1
RETICULATE_PYTHON=$scratch/clean/bin/python Rscript main_job.R tarball
while read -r page; do test -s "tarball/repcheck/doc/$page.html"; done <clone/R/tools/vignettes.txt
pass "R, from the tarball"

git -C clone clean --quiet -dxf R
R CMD INSTALL --library=folder clone/R >install.log 2>&1
RETICULATE_PYTHON=$scratch/clean/bin/python Rscript main_job.R folder
pass "R, from the clone"

# Standalone, remotes does without pkgbuild.
for standalone in false true; do
  mkdir "git-$standalone"
  R_REMOTES_STANDALONE=$standalone Rscript -e 'remotes::install_git(commandArgs(TRUE)[1],
    subdir = "R", lib = commandArgs(TRUE)[2], git = "external", dependencies = FALSE,
    upgrade = "never", quiet = TRUE)' "file://$root" "git-$standalone"
  RETICULATE_PYTHON=$scratch/clean/bin/python Rscript main_job.R "git-$standalone"
  pass "R, from the git URL (standalone: $standalone)"
done

# Naming the installed version spares reticulate a download of Python, and this uv one of uv.
pip install uv
version=$("$tools/python" -c 'import platform; print(platform.python_version())')
# Left to itself, reticulate may start with a NumPy so new that no numba supports it yet.
pip freeze | grep '^numpy==' >numpy.txt
export UV_CONSTRAINT=$scratch/numpy.txt
for first in repcheck python; do
  RETICULATE_UV=$scratch/clean/bin/uv Rscript main_job.R tarball "$version" "$first"
  pass "R, with a Python that py_require set up, $first first"
done

echo "install: $passed passed, 0 failed"
