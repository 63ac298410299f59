"""Does random things to the files below the current folder, and prints what came of each.

    random_files.py SEED COUNT

At the end it prints all that is there. Two trees that behave alike give the same output.
"""
import ctypes
import errno
import hashlib
import os
import random
import stat
import sys

LIBC = ctypes.CDLL(None, use_errno=True)
AT_FDCWD = -100
RENAME_NOREPLACE = 1
RENAME_EXCHANGE = 2
OLD = 1_500_000_000


def paths():
    found = []
    for folder, folders, files in os.walk("."):
        folders[:] = sorted(name for name in folders if name not in (".git", "filler"))
        found += [os.path.join(folder, name) for name in folders + sorted(files)]
    return found


def rename_with(flags, one, other):
    if LIBC.renameat2(AT_FDCWD, one.encode(), AT_FDCWD, other.encode(), flags) != 0:
        raise OSError(ctypes.get_errno(), "renameat2")


def write(path, mode):
    with open(path, mode) as file:
        file.write("more\n")


def write_beside_a_reader(path):
    with open(path) as reader:
        write(path, "a")
        return reader.read()


def read_after_unlink(path):
    with open(path) as reader:
        os.unlink(path)
        return reader.read()


def rename_in_folder(path, name):
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.rename(os.path.basename(path), name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        os.close(folder)


def remove_all(path):
    """In the order of the names, since the order of a listing decides what a failure leaves."""
    if os.path.islink(path) or not os.path.isdir(path):
        return os.unlink(path)
    for name in sorted(os.listdir(path)):
        remove_all(os.path.join(path, name))
    return os.rmdir(path)


def make_anew(path):
    remove_all(path)
    os.mkdir(path)
    return os.listdir(path)


def act(chance, number):
    there = paths()
    folders = ["."] + [path for path in there if os.path.isdir(path)]
    one = chance.choice(there if chance.random() < 0.6 else folders[1:] or there)
    new = os.path.join(chance.choice(folders), f"n{number}")
    other = chance.choice([new, new, chance.choice(there)])
    mode = chance.choice([0o755, 0o700, 0o555, 0o744])
    actions = {
        "append": lambda: write(one, "a"),
        "overwrite": lambda: write(other, "w"),
        "truncate": lambda: os.truncate(one, 3),
        "reread": lambda: write_beside_a_reader(one),
        "unlink": lambda: read_after_unlink(one),
        "mkdir": lambda: os.mkdir(other),
        "rmdir": lambda: os.rmdir(one),
        "anew": lambda: make_anew(one) if one.count("/") > 2 else None,
        "rename": lambda: os.rename(one, other),
        "rename/": lambda: os.rename(one + "/", os.path.abspath(new)),
        "renameat": lambda: rename_in_folder(one, f"n{number}"),
        "noreplace": lambda: rename_with(RENAME_NOREPLACE, one, other),
        "exchange": lambda: rename_with(RENAME_EXCHANGE, one, chance.choice(there)),
        "link": lambda: os.link(one, new, follow_symlinks=False),
        "symlink": lambda: os.symlink(os.path.basename(one), other),
        "chmod": lambda: os.chmod(one, mode),
        "utime": lambda: os.utime(one, (OLD, OLD + number), follow_symlinks=False),
    }
    name = chance.choice(sorted(actions))
    try:
        result = actions[name]()
    except OSError as error:
        result = errno.errorcode.get(error.errno, "refused")
    print(name, one, other, repr(result))


def describe(path):
    status = os.lstat(path)
    # A time from this run differs from the next run's.
    facts = [stat.filemode(status.st_mode), status.st_mtime if status.st_mtime < OLD * 1.1 else "new"]
    if stat.S_ISLNK(status.st_mode):
        facts.append(os.readlink(path))
    elif stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            facts += [status.st_nlink, hashlib.sha256(file.read()).hexdigest()[:12]]
    print(path, status.st_uid == os.getuid(), *facts)


def main():
    chance = random.Random(int(sys.argv[1]))
    for number in range(int(sys.argv[2])):
        act(chance, number)
    for path in paths():
        describe(path)


main()
