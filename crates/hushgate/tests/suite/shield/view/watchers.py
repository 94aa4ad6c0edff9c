"""A plain inotify watcher."""

KINDS = {
    0x2: "MODIFY",
    0x4: "ATTRIB",
    0x8: "CLOSE_WRITE",
    0x40: "MOVED_FROM",
    0x80: "MOVED_TO",
    0x100: "CREATE",
    0x200: "DELETE",
    0x400: "DELETE_SELF",
    0x800: "MOVE_SELF",
}
IN_ISDIR = 0x40000000


class Watcher:
    def __init__(self, path):
        self.queue = checked(libc.inotify_init1(os.O_NONBLOCK))
        checked(libc.inotify_add_watch(self.queue, path.encode(), sum(KINDS)))
        self.seen = []

    def events(self):
        """Returns all events so far, such as `CREATE name`. A folder's name ends with a slash."""
        while (data := attempt(os.read, self.queue, 65536)) != "EAGAIN":
            while data:
                _, mask, _, length = struct.unpack_from("iIII", data)
                name = data[16 : 16 + length].rstrip(b"\0").decode()
                name += "/" if mask & IN_ISDIR else ""
                self.seen += [f"{kind} {name}" for bit, kind in KINDS.items() if mask & bit]
                data = data[16 + length :]
        return self.seen

    def lacks(self, *wanted):
        """Returns the wanted events that have not come. `A|B` stands for either."""
        events = self.events()
        return [one for one in wanted if not any(event in events for event in one.split("|"))]
