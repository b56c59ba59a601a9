#!/bin/sh
# What remote-docker and kube-cluster share: servers in namespaces of their own, which all end together.
# The caller sets `self`, its own path, `dir`, a directory that goes with them, and `group`, their cgroup.
: "${self:?}" "${dir:?}" "${group:?}"
PATH=$PATH:/usr/sbin

await() {
    for _ in $(seq 600); do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 0.2
    done
    echo "${self##*/}: gave up on: $*" >&2
    return 1
}

certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 "$@" 2>>log/openssl
}

# Calls `start`, prints the directory, and ends it all when stdin does.
serve() {
    trap stop EXIT
    trap exit HUP INT TERM PIPE
    cd "$dir" || exit
    mkdir log
    touch leader
    start "$@"
    echo "$dir"
    cat >/dev/null
}

# Runs the caller with `_first DIR` as process 1. When that ends, the kernel ends the rest and drops their mounts.
start_first() {
    setsid -f unshare --pid --fork --mount --uts --ipc "$self" _first "$dir" "$@" </dev/null >log/first 2>&1
}

become_first() {
    # Until /proc is mounted anew, it tells this process's id as the machine knows it.
    read -r stat </proc/self/stat
    echo "$stat" | cut -d' ' -f1,22 >leader
    mount -n -t proc proc /proc
}

# The id of the first process. The time of its start tells it from a later one with the same id.
leader() {
    read -r pid born <"$dir/leader" && [ "$(cut -d' ' -f22 "/proc/$pid/stat" 2>/dev/null)" = "$born" ] && echo "$pid"
}

# A port of the machine's loopback, which `outer_port` tells, leads through PORT.sock to PORT inside.
# With a buffer larger than a socket has room for, two relays can block each other.
relay_outside() {
    socat -d -d -t 3600 -b 65536 TCP-LISTEN:0,bind=127.0.0.1,fork,nodelay,backlog=256 "UNIX-CONNECT:$1.sock" 2>"log/relay$1" &
}

relay_inside() {
    socat -t 3600 -b 65536 "UNIX-LISTEN:$1.sock,fork,backlog=256" "TCP:127.0.0.1:$1,nodelay" &
}

outer_port() {
    await grep 'listening on' "log/relay$1"
    sed -n '/listening on/{s/.*://p;q}' "log/relay$1"
}

cgroup_hierarchies() {
    if [ -f /sys/fs/cgroup/cgroup.controllers ]; then echo /sys/fs/cgroup; else echo /sys/fs/cgroup/*; fi
}

stop() {
    if pid=$(leader); then
        kill -KILL "$pid"
        await test ! -e "/proc/$pid"
    fi
    for hierarchy in $(cgroup_hierarchies); do
        [ ! -d "$hierarchy/$group" ] || await find "$hierarchy/$group" -depth -type d -delete
    done
    rm -rf "$dir"
}
