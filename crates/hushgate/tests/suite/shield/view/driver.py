"""Runs the code on each line of input, and prints the value of its last expression.

Both are JSON strings. The code can use all that is defined here, and what earlier code defined.
"""

import ast
import ctypes
import errno
import fcntl
import json
import mmap
import os
import signal
import stat
import struct
import subprocess
import sys
import textwrap
import threading
import time

libc = ctypes.CDLL(None, use_errno=True)

AT_FDCWD = -100
AT_SYMLINK_FOLLOW = 0x400
RENAME_NOREPLACE = 1
RENAME_EXCHANGE = 2
KEEP_SIZE = 1
PUNCH_HOLE = 2 | KEEP_SIZE
ZERO_RANGE = 0x10
PR_SET_PDEATHSIG = 1


def attempt(function, *arguments, **options):
    """Returns the result of a call, or the name of its error."""
    try:
        return function(*arguments, **options)
    except OSError as error:
        return errno.errorcode[error.errno]


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def read(path):
    with open(path, encoding="latin-1") as file:
        return file.read()


def read_open(descriptor):
    return os.pread(descriptor, 1 << 20, 0).decode("latin-1")


def write(path, text, mode="w"):
    with open(path, mode, encoding="latin-1") as file:
        file.write(text)


def replace(path, text):
    """Saves as most editors do, by renaming a new file."""
    write(path + ".new", text)
    os.rename(path + ".new", path)


def mapped(path):
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


def fallocate(descriptor, mode, offset, length):
    checked(libc.fallocate(descriptor, mode, ctypes.c_long(offset), ctypes.c_long(length)))


def copy_range(old, new, start, length):
    """Calls copy_file_range, which not every Python has."""
    offset = ctypes.byref(ctypes.c_long(start))
    checked(libc.copy_file_range(old, offset, new, None, ctypes.c_long(length), 0))


def rename(old, new, flags):
    checked(libc.renameat2(AT_FDCWD, old.encode(), AT_FDCWD, new.encode(), flags))


def nameless(text):
    """Returns the descriptor of a new file that has no name yet."""
    descriptor = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o755)
    os.write(descriptor, text.encode())
    return descriptor


def give_name(descriptor, path):
    own = b"/proc/self/fd/%d" % descriptor
    checked(libc.linkat(AT_FDCWD, own, AT_FDCWD, path.encode(), AT_SYMLINK_FOLLOW))


def attributes(path):
    return {name: os.getxattr(path, name) for name in sorted(os.listxattr(path))}


def tree(path):
    """Describes all that is at and below a path, apart from times and inode numbers."""
    status = os.lstat(path)
    mode = stat.filemode(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        return mode, os.readlink(path)
    if stat.S_ISDIR(status.st_mode):
        below = {name: tree(f"{path}/{name}") for name in sorted(os.listdir(path))}
        return mode, attempt(attributes, path), below
    return mode, status.st_nlink, attempt(attributes, path), attempt(read, path)


def sh(script):
    """Returns what a script prints on either stream."""
    streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return subprocess.run(["bash", "-c", script], text=True, **streams).stdout


class Program:
    """A program that runs until the driver ends, with the lines that it has printed."""

    def __init__(self, script):
        self.process = subprocess.Popen(
            ["bash", "-c", "exec " + script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
        )
        self.lines = []
        threading.Thread(target=self.collect, daemon=True).start()

    def collect(self):
        for line in self.process.stdout:
            self.lines.append(line)


class Repeated:
    """Calls a function with 0, 1, 2 and so on, in a thread, until it is stopped."""

    def __init__(self, function):
        self.is_stopped = False
        self.errors = []
        self.thread = threading.Thread(target=self.run, args=[function], daemon=True)
        self.thread.start()

    def run(self, function):
        count = 0
        while not self.is_stopped:
            self.errors += filter(None, [attempt(function, count)])
            count += 1

    def stop(self):
        """Returns the errors of the calls, and whatever else they returned."""
        self.is_stopped = True
        self.thread.join()
        return sorted(set(self.errors))


def evaluate(code):
    statements = ast.parse(textwrap.dedent(code)).body
    last = statements.pop() if isinstance(statements[-1], ast.Expr) else None
    exec(compile(ast.Module(statements, []), "<test>", "exec"), globals())
    return last and eval(compile(ast.Expression(last.value), "<test>", "eval"), globals())


os.umask(0o022)
for request in sys.stdin:
    print(json.dumps(str(evaluate(json.loads(request)))))
