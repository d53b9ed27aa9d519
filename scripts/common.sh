# shellcheck shell=sh
# What scripts/try, scripts/test and scripts/bench share. The caller sets $checkout.

build=${ULTARI_BUILD:-${checkout:?}/build}
# Debian's Python packages are invisible to any other python3 that comes first on PATH.
python=/usr/bin/python3
[ -x "$python" ] || python=python3

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# Status 125, as ultari's own: nothing ran.
die() {
	say "$@"
	exit 125
}

# Runs a step, and shows its output only if it fails.
quietly() {
	output=$("$@" 2>&1 </dev/null) && return
	printf '%s\n' "$output" >&2
	return 1
}

as_root() {
	[ "$(id -u)" = 0 ] || set -- sudo "$@"
	"$@"
}

# Installs those of the named Debian packages that are missing.
need() {
	if ! command -v apt-get >/dev/null; then
		say "this needs your system's equivalents of these Debian packages: $*"
		return
	fi
	missing=
	for package; do
		dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
			missing="$missing $package"
	done
	[ -n "$missing" ] || return 0

	say "installing$missing"
	set -- as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300
	# One unreachable source fails the update, though the others may have all that is needed.
	quietly "$@" update || true
	# shellcheck disable=SC2086 # a list of words
	quietly "$@" install -y --no-install-recommends $missing ||
		die "as root, run: apt-get install$missing"
}

# debian_sources deb|deb-src: Debian's own among this machine's package sources.
debian_sources() {
	apt-get indextargets --format "$1 \$(REPO_URI) \$(RELEASE) main" 'Origin: Debian' \
		'Component: main' | sort -u
}

# Any user can read it, as the tests' own user must. Remove a stamp to get that package anew.
SERVERS=/var/cache/ultari-tests

dependencies() {
	apt-cache depends --important "$1" | awk -v like="$2" '/Depends:/ && $2 ~ like { print $2 }'
}

# Installing a server's package would start it, now and at every boot. This only unpacks it.
need_server() {
	if ! command -v apt-get >/dev/null; then
		need "$1"
		return
	fi
	[ ! -e "$SERVERS/$1.stamp" ] || return 0
	say "unpacking $1 into $SERVERS"
	quietly as_root apt-get -o DPkg::Lock::Timeout=300 update || true
	# Debian's postgresql only depends on the current release's package.
	server=$(dependencies "$1" "^$1-[0-9]+$")
	server=${server:-$1}
	# shellcheck disable=SC2046 # a list of words
	need $(dependencies "$server" '^lib')
	download=$(mktemp -d)
	(cd "$download" && quietly apt-get download "$server") || die "cannot download $server"
	as_root dpkg-deb -x "$download"/*.deb "$SERVERS"
	as_root touch "$SERVERS/$1.stamp"
	rm -r "$download"
}

# need_npm PACKAGE@VERSION...: each gets a folder of its own, $NPM/PACKAGE, and is found in
# $NPM/PACKAGE/node_modules. No install script runs.
NPM=$SERVERS/npm

need_npm() {
	command -v npm >/dev/null || need npm
	for wanted; do
		target=$NPM/${wanted%@*}
		[ "$(cat "$target/stamp" 2>/dev/null)" != "$wanted" ] || continue
		say "installing $wanted into $target"
		download=$(mktemp -d -p /var/tmp)
		if ! quietly npm install --prefix "$download" --ignore-scripts --no-audit --no-fund \
			--no-package-lock "$wanted"; then
			rm -r "$download"
			die "cannot install $wanted"
		fi
		echo "$wanted" >"$download/stamp"
		chmod -R a+rX "$download"
		as_root rm -rf "$target"
		as_root install -d -m 755 "${target%/*}"
		as_root mv "$download" "$target"
	done
}

# The C files that only the Windows build compiles.
# shellcheck disable=SC2034 # for the scripts that read this one
WINDOWS_ONLY='_windows\.c$|^src/base/windows/|/win32/|^tests/windows/'

# tidy LIST BUILD_FOLDER [OPTION...]: lints the C files in LIST. Without $full the analyzer follows
# a tenth of its usual paths, which is five times quicker.
tidy() {
	list=$1 folder=$2 paths=20000
	shift 2
	[ -z "${full-}" ] || paths=225000
	# gcc's command lines hold warning options that clang does not know.
	quietly xargs -a "$list" -n 4 -P "$(nproc)" clang-tidy --quiet -p "$folder" "$@" \
		--extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics \
		--extra-arg=-Xclang --extra-arg=-analyzer-config \
		--extra-arg=-Xclang --extra-arg=max-nodes=$paths
}

BUILD_LIBRARIES='libjansson-dev libseccomp-dev libtomlplusplus-dev libevent-dev libssl-dev libcurl4-openssl-dev'

need_build_packages() {
	# shellcheck disable=SC2086 # a list of words
	need gcc g++ libc6-dev meson ninja-build pkg-config node-llhttp $BUILD_LIBRARIES
}

# The tools that tests/daily and the tests of caches and the terminal run.
need_daily_packages() {
	need autoconf automake cargo ccache cmake default-jdk-headless gdb golang-go less \
		libnss-wrapper make meson postgresql-client python3-pip python3-setuptools python3-venv \
		python3-wheel strace tmux vim
	need_server postgresql
	command -v npm >/dev/null || need npm
}

# configure FOLDER [OPTION...]
configure() {
	folder=$1
	shift
	[ ! -e "$folder/build.ninja" ] || set -- --reconfigure "$@"
	quietly meson setup "$@" "$folder" "$checkout"
}

# Brings $build/ultari up to date: optimised and static-pie.
build_ultari() {
	set -- ultari ultari-proxy ultari-reviewer
	if [ -x "$build/ultari" ] && ninja -C "$build" "$@" >/dev/null 2>&1 </dev/null; then
		return
	fi
	need_build_packages
	say "building $build/ultari"
	configure "$build" || die "cannot configure the build"
	quietly ninja -C "$build" "$@" || die "the build failed"
}
