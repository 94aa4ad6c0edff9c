# shellcheck shell=sh
# Replaces files whole. Values are arguments only of these functions and of built-in commands, which no process list shows.

if [ "$(command -v printf)" != printf ]; then
    echo "this sh has no built-in printf, so values would show in the process list" >&2
    exit 1
fi
# Once begun, a delivery finishes even if the connection is cut.
trap '' HUP PIPE
new=
trap '[ -z "$new" ] || rm -f "$new"' EXIT
(umask 077 && mkdir -p .config/hushgate)
chmod 700 .config/hushgate
# What a killed delivery left.
rm -f .config/hushgate/*.hushgate-new
if [ -f .config/hushgate/scopes ]; then
    while read -r scope; do rm -f "./$scope/.env.hushgate-new"; done <.config/hushgate/scopes
fi

# unchanged PATH CHECKSUM
unchanged() {
    if [ -e "$1" ]; then now=$(cksum <"./$1" | tr ' \t' --); else now=-; fi
    [ "$now" = "$2" ] && return
    echo "$HOME/$1 changed meanwhile; apply again" >&2
    exit 1
}

# private PATH TEXT: the file is 0600 before its first byte.
private() {
    mkdir -p "./${1%/*}"
    new=./$1.hushgate-new
    rm -f "$new"
    (umask 077 && set -C && printf %s "$2" >"$new")
    mv -f "$new" "./$1"
}

# users PATH TEXT: the file keeps its mode, and a link stays one.
users() {
    target=./$1
    if [ -L "$target" ]; then target=$(readlink -f "$target"); fi
    mkdir -p "${target%/*}"
    new=$target.hushgate-new
    rm -f "$new"
    if [ -e "$target" ]; then cp -p "$target" "$new"; fi
    printf %s "$2" >"$new"
    mv -f "$new" "$target"
}

# approve SCOPE: where there is an .envrc, direnv would approve that script instead.
approve() {
    if [ -e "$1/.envrc" ]; then
        echo "envrc $1"
    elif ! direnv allow "$HOME/$1/.env" >/dev/null 2>&1; then
        echo "unapproved $1"
    fi
}
