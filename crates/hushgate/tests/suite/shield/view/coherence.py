"""Ways to change a small folder, and ways to look at it. Each pair gets a folder of its own."""

NAMES = ["file", "other", "link", "folder/inner", "new", "moved/inner", "folder/new"]

CHANGES = {
    "same-size": lambda: write("file", "two", "r+"),
    "same-size-and-time": lambda: (write("file", "two", "r+"), os.utime("file", (1, 1))),
    "longer": lambda: write("file", "two and more"),
    "shorter": lambda: os.truncate("file", 1),
    "append": lambda: write("file", " more", "a"),
    "replace": lambda: replace("file", "two"),
    "create": lambda: (write("new", "two"), write("folder/new", "two")),
    "delete": lambda: os.unlink("file"),
    "chmod": lambda: (os.chmod("file", 0o600), os.chmod("folder", 0o700)),
    "rename-file": lambda: os.rename("file", "new"),
    "rename-over": lambda: os.rename("other", "file"),
    "rename-folder": lambda: os.rename("folder", "moved"),
    "rename-and-edit": lambda: (os.rename("folder", "moved"), write("moved/inner", "two")),
    "remake-folder": lambda: (remove_folder(), os.mkdir("folder"), write("folder/inner", "two")),
    "folder-to-file": lambda: (remove_folder(), write("folder", "two")),
    "retarget-link": lambda: (os.unlink("link"), os.symlink("other", "link")),
    "hard-link": lambda: write("unseen/hard", "two and more", "r+"),
}


def remove_folder():
    os.unlink("folder/inner")
    os.rmdir("folder")


def within(folder, function):
    home = os.getcwd()
    os.chdir(folder)
    try:
        return function()
    finally:
        os.chdir(home)


def lay_out(case):
    os.makedirs(f"{case}/folder")
    for name, text in ("file", "one"), ("other", "another"), ("folder/inner", "inner"):
        write(f"{case}/{name}", text)
        os.utime(f"{case}/{name}", (1, 1))
    os.symlink("file", f"{case}/link")
    # A file with several names may be cached in another way, so only this case has one.
    if case.endswith("hard-link"):
        os.mkdir(f"{case}/unseen")
        os.link(f"{case}/file", f"{case}/unseen/hard")


def summary(status):
    return status.st_mode, status.st_size, status.st_nlink, status.st_mtime_ns, status.st_ctime_ns


def by_stat(case):
    paths = [f"{case}/{name}" for name in NAMES + ["folder", "."]]
    return lambda: [attempt(lambda: summary(os.lstat(path))) for path in paths]


def by_listing(case):
    def listing(path):
        return sorted((entry.name, entry.is_dir()) for entry in os.scandir(path))

    return lambda: [attempt(listing, f"{case}/{name}") for name in (".", "folder", "moved")]


def by_reading(case):
    return lambda: [attempt(read, f"{case}/{name}") for name in NAMES]


def by_readlink(case):
    return lambda: os.readlink(f"{case}/link")


def by_descriptor(case):
    held = [os.open(f"{case}/{name}", os.O_RDONLY) for name in ("file", "folder/inner")]
    return lambda: [attempt(read_open, descriptor) for descriptor in held]


def by_fstat(case):
    held = os.open(f"{case}/file", os.O_RDONLY)
    return lambda: attempt(lambda: summary(os.fstat(held)))


def by_mapping(case):
    held = [mapped(f"{case}/{name}") for name in ("file", "folder/inner")]
    return lambda: [pages[:] for pages in held]


LOOKS = [by_stat, by_listing, by_reading, by_readlink, by_descriptor, by_fstat, by_mapping]


def cases(top):
    for look in LOOKS:
        for change in CHANGES:
            yield f"{top}/{look.__name__}/{change}", look, CHANGES[change]


def lay_out_all(top):
    for case, _, _ in cases(top):
        lay_out(case)


def start_looking(top):
    global lookers
    lookers = {case: look(case) for case, look, _ in cases(top)}


def look_at_all():
    return "\n".join(f"{case}: {looker()}" for case, looker in lookers.items())


def change_all(top):
    for case, _, change in cases(top):
        within(case, change)


def existing(case):
    return [f"{case}/{name}" for name in NAMES if os.path.isfile(f"{case}/{name}")]
