# Serves `op run` from the environment, and leaves everything else to the real op.

# Becomes the command of `op run`, or returns if a reference would be left without its value.
serve() {
    [ "${1-}" = run ] || return
    shift
    env | grep -q '^[A-Za-z0-9_]*=op://' && return

    # The env files are moved behind the command, and then the command behind them.
    files=0
    while [ $# -gt $files ]; do
        case $1 in
        --env-file=*) file=${1#*=}; shift ;;
        --env-file) [ $# -gt $((files + 1)) ] || return; file=$2; shift 2 ;;
        --account) [ $# -gt $((files + 1)) ] || return; shift 2; continue ;;
        --no-masking | --account=*) shift; continue ;;
        --) shift; break ;;
        -*) return ;;
        *) break ;;
        esac
        is_resolved "$file" || return
        set -- "$@" "--env-file=$file"
        files=$((files + 1))
    done
    [ $# -gt $files ] || return
    [ $files -gt 0 ] || exec "$@"

    set -- "$@" --
    words=$(($# - files - 1))
    while [ $words -gt 0 ]; do
        words=$((words - 1))
        set -- "$@" "$1"
        shift
    done
    exec "$hushgate" run --no-mask "$@"
}

serve "$@"

set -f
IFS=:
for folder in $PATH; do
    if [ -x "$folder/op" ] && ! [ "$folder/op" -ef "$0" ]; then
        exec "$folder/op" "$@"
    fi
done
echo 'hushgate: in the shield, op can only run a command with the env files whose references' \
    'were resolved when the shield started' >&2
exit 1
