# shellcheck shell=sh
# Runs end-to-end tests under another kernel, in QEMU. The caller has read common.sh.
# The guest has no network device, and can write only to a scratch folder of its own.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ultari-tests
GUEST_SECONDS=900 # After which a guest counts as hung.
# On a busy host, the kernel's check of its timer fails by chance.
GUEST_OPTIONS='quiet panic=-1 mitigations=off no_timer_check'
GUEST_MODULES='virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs
	fscache 9pnet 9pnet_virtio 9p inet_diag tcp_diag udp_diag'

# unpack FOLDER DEB...: with /bin and /lib in /usr, as on an installed system.
unpack() {
	into=$1
	shift
	for top in bin sbin lib; do
		mkdir -p "$into/usr/$top" && ln -sfn "usr/$top" "$into/$top" || return
	done
	for deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -C "$into" -x --keep-directory-symlink || return
	done
}

# Debian's packages for architecture $arch, with lists of their own: the system's stay as they are.
foreign_apt() {
	program=$1
	shift
	apt_state=$cache/apt-${arch:?}
	mkdir -p "$apt_state/lists/partial" "$apt_state/archives/partial"
	: >"$apt_state/status"
	"$program" -o APT::Architecture="$arch" -o APT::Architectures::="$arch" \
		-o Dir::State="$apt_state" -o Dir::State::status="$apt_state/status" \
		-o Dir::Cache="$apt_state" -o APT::Sandbox::User="$(id -un)" "$@"
}

# fetch_kernel METAPACKAGE: leaves vmlinuz and an initrd in $cache/METAPACKAGE/files.
fetch_kernel() (
	[ ! -d "$cache/$1/files" ] || exit 0
	say "fetching $1"
	rm -rf "${cache:?}/$1"
	mkdir -p "$cache/$1/new/modules" && cd "$cache/$1" || exit
	quietly foreign_apt apt-get update
	package=$(foreign_apt apt-cache depends "$1" | sed -n 's/.*Depends: \(linux-image-.*\)/\1/p')
	quietly foreign_apt apt-get download "${package:-$1}" busybox-static ||
		die "cannot fetch $1; add Debian's security updates to apt's sources"
	unpack unpacked ./*.deb || exit
	cp unpacked/boot/vmlinuz-* new/vmlinuz && cp unpacked/bin/busybox new/ || exit
	order=10
	for module in $GUEST_MODULES; do
		order=$((order + 1))
		# One that is absent is built in, or part of another.
		file=$(find unpacked/usr/lib/modules -name "$module.ko*")
		[ -z "$file" ] || xz -dcf "$file" >"new/modules/$order-$module.ko" || exit
	done
	rm -rf unpacked ./*.deb
	mv new files
)

# make_job BUILD_FOLDER: sets $job to a folder with all that the guests run.
make_job() {
	job=$(mktemp -d /var/tmp/ultari-guest-XXXXXX)
	trap 'rm -rf "$job"' EXIT
	trap 'exit 130' INT TERM
	chmod 755 "$job"
	mkdir -p "$job/checkout/tests" "$job/build/tests/programs" "$job/shared/vectors"
	cp -R "${checkout:?}/tests/e2e" "$job/checkout/tests/"
	cp -R /etc/alternatives "$job/" # Programs in /usr, such as awk, are links through these.
	cp /etc/ssl/openssl.cnf /etc/ld.so.cache "$job/" # The latter is how Python finds a library.
	cp "$checkout/setup.cfg" "$job/checkout/"
	find "$1" -maxdepth 1 -type f -name 'ultari*' -exec cp -t "$job/build" {} +
	find "$1/tests/programs" -maxdepth 1 -type f -exec cp -t "$job/build/tests/programs" {} +
	# This compiles the tests, which would take each emulated guest many seconds.
	(cd "$job/checkout" &&
		quietly env -u PYTHONDONTWRITEBYTECODE "${python:?}" -m pytest tests/e2e \
			--ignore tests/e2e/test_manual.py \
			--collect-only -qq)
}

# boot NAME KERNEL USR KERNEL_OPTIONS PYTEST_ARG...: runs $qemu, and prints what the guest printed.
boot() (
	name=$1 files=$cache/$2/files usr=$3 options=$4
	shift 4
	printf '%s\n' --junitxml="$job/$name.xml" --junit-prefix="$name" "$@" >"$job/$name.arguments"
	mkdir "$job/$name.initrd" && cd "$job/$name.initrd" || exit
	cp -R "$files/busybox" "$files/modules" . && cp "$checkout/scripts/guest-init" init || exit
	find . | cpio --quiet -o -H newc >"../$name.cpio" || exit

	share=security_model=none,multidevs=remap
	vectors=$checkout/../shared/vectors
	[ -d "$vectors" ] || vectors=
	# shellcheck disable=SC2086 # a command with its options
	timeout --foreground "$GUEST_SECONDS" ${qemu:?} -smp 1 -m 2G -nodefaults -nic none \
		-display none -serial "file:$job/$name.log" -no-reboot \
		-kernel "$files/vmlinuz" -initrd "../$name.cpio" \
		-append "console=${console:?} $GUEST_OPTIONS job=$job name=$name $options" \
		-virtfs "local,path=$usr,mount_tag=usr,readonly=on,$share" \
		${vectors:+-virtfs "local,path=$vectors,mount_tag=vectors,readonly=on,$share"} \
		-virtfs "local,path=$job,mount_tag=job,$share" </dev/null

	# QEMU exits with 0 even after a panic, so only the guest's own word counts.
	[ -s "$job/$name.status" ] || echo 1 >"$job/$name.status"
	printf -- '-- %s\n%s\n' "$name" "$(tr -d '\r' <"$job/$name.log")"
	[ -z "${ULTARI_RESULTS:-}" ] ||
		find "$job" -maxdepth 1 \( -name "$name.xml" -o -name "$name.status" \) \
			-exec cp -t "$ULTARI_RESULTS" {} +
	exit "$(cat "$job/$name.status")"
)
