"""The operations that the property tests play. Each returns what a program would learn from it."""

held = {}


def create(path, text):
    write(path, text, "x")


def overwrite(path, offset, text):
    with open(path, "r+b", buffering=0) as file:
        return os.pwrite(file.fileno(), text.encode(), offset)


def link(old, new):
    os.link(old, new, follow_symlinks=False)


def chmod(path, mode):
    """Leaves a folder open to its owner, so that the files below it can be compared."""
    os.chmod(path, mode | 0o700 if os.path.isdir(path) else mode)


def listing(path):
    return sorted(os.listdir(path))


def describe(status):
    size = None if stat.S_ISDIR(status.st_mode) else status.st_size
    return stat.filemode(status.st_mode), status.st_nlink, size


def hold(slot, path, flags):
    descriptor = os.open(path, os.O_RDWR | flags, 0o644)
    if slot in held:
        os.close(held[slot])
    held[slot] = descriptor


def through(slot, function, *arguments):
    return function(held[slot], *arguments) if slot in held else "not open"


def look(paths):
    """Describes the paths and the open files. It opens no file, since that may refresh it."""
    lines = [listing(".")]
    for path in paths:
        status = attempt(lambda: describe(os.lstat(path)))
        lines.append((path, status, attempt(listing, path), attempt(os.readlink, path)))
    for slot, descriptor in sorted(held.items()):
        status = attempt(lambda: describe(os.fstat(descriptor)))
        lines.append((slot, status, attempt(read_open, descriptor)))
    return "\n".join(map(str, lines))


def play(operations):
    """Pauses after each operation, so that the faster side does not finish before the other."""
    results = []
    for operation in operations:
        results.append(f"{operation}: {eval(f'attempt({operation})')}")
        time.sleep(0.0003)
    return "\n".join(results)


os.chdir("work")
