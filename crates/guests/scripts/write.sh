# shellcheck shell=sh disable=SC2034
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

# One file's failure does not hold up the others. The lines that follow this script read $is_well.
is_well=true
failed() {
    [ -z "$new" ] || rm -f "$new"
    is_well=false
    echo "failed $1"
}

# unchanged PATH CHECKSUM
unchanged() {
    if [ -e "$1" ]; then [ "$(cksum <"./$1" | tr ' \t' --)" = "$2" ]; else [ "$2" = - ]; fi
}

# private PATH TEXT: the file is 0600 before its first byte.
private() {
    new=./$1.hushgate-new
    mkdir -p "./${1%/*}" && rm -f "$new" && (umask 077 && set -C && printf %s "$2" >"$new") && mv -f "$new" "./$1"
}

# users PATH TEXT: the file keeps its mode, and a link stays one.
users() {
    target=./$1
    if [ -L "$target" ]; then target=$(readlink -f "$target") || return; fi
    new=$target.hushgate-new
    mkdir -p "${target%/*}" && rm -f "$new" && { [ ! -e "$target" ] || cp -p "$target" "$new"; } &&
        printf %s "$2" >"$new" && mv -f "$new" "$target"
}

# ignore SCOPE: keeps its .env out of `git add`.
ignore() (
    cd "./$1" && prefix=$(git rev-parse --show-prefix 2>/dev/null) && ! git check-ignore -q .env || exit 0
    list=$(git rev-parse --git-path info/exclude) && mkdir -p "${list%/*}" && printf '\n/%s.env\n' "$prefix" >>"$list"
)

# approve SCOPE: where there is an .envrc, direnv would approve that script instead.
approve() {
    if [ -e "$1/.envrc" ]; then
        echo "envrc $1"
    elif ! direnv allow "$HOME/$1/.env" >/dev/null 2>&1; then
        echo "unapproved $1"
    fi
}
