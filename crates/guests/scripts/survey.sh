# shellcheck shell=sh
# Prints the files that a delivery may change: a line "file KIND CHECKSUM PATH" for each, then its bytes in hex.

show() {
    kind="file"
    if real=$(readlink -f "./$1" 2>/dev/null); then echo "real $(printf %s "$real" | cksum | tr ' \t' --) $1"; fi
    if [ -e "$1" ] && { [ ! -f "$1" ] || [ ! -r "$1" ]; }; then
        echo "file unreadable - $1"
        return
    elif [ -L "$1" ]; then
        kind="link"
    elif [ ! -e "$1" ]; then
        return 0
    elif [ "${1##*/}" = .env ] && git -C "./${1%/*}" ls-files --error-unmatch .env >/dev/null 2>&1; then
        kind=tracked
    fi
    if [ -e "$1" ]; then
        echo "file $kind $(cksum <"./$1" | tr ' \t' --) $1"
        od -An -v -tx1 "./$1" | tr -d ' \t'
    else
        echo "file unreadable - $1"
    fi
}

if command -v direnv >/dev/null; then echo "has direnv"; fi
if [ -f .config/hushgate/scopes ]; then
    while read -r scope; do show "$scope/.env"; done <.config/hushgate/scopes
fi
