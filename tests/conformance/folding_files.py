"""Shows a folder as a Mac's disk would: names keep their spelling, and any other spelling finds them.

    folding_files.py FOLDER MOUNT_POINT

It prints a line once it is mounted, and runs until it is unmounted.
"""
import errno
import os
import sys
import unicodedata

import fusepy


def folded(name):
    return unicodedata.normalize("NFC", name).casefold()


class Folding(fusepy.Operations):
    def real(self, path):
        found = sys.argv[1]
        for name in filter(None, path.split("/")):
            names = os.listdir(found) if os.path.isdir(found) else []
            found = os.path.join(found, next((one for one in names if folded(one) == folded(name)), name))
        return found

    def __call__(self, operation, path, *rest):
        return super().__call__(operation, self.real(path), *rest)

    def init(self, _path):
        print("mounted", flush=True)

    def getattr(self, path, _handle=None):
        status = os.lstat(path)
        names = "st_mode st_ino st_nlink st_uid st_gid st_size st_atime st_mtime st_ctime".split()
        return {name: getattr(status, name) for name in names}

    def readdir(self, path, _handle):
        return [".", "..", *os.listdir(path)]

    def create(self, path, mode):
        return os.open(path, os.O_RDWR | os.O_CREAT, mode)

    def read(self, _path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, _path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, _path, handle):
        os.close(handle)

    def truncate(self, path, size, _handle=None):
        os.truncate(path, size)

    def rename(self, path, new):
        os.rename(path, self.real(new))

    def link(self, *_):
        raise fusepy.FuseOSError(errno.EPERM)

    chmod, chown, mkdir, open, readlink = os.chmod, os.lchown, os.mkdir, os.open, os.readlink
    rmdir, unlink, utimens = os.rmdir, os.unlink, os.utime


fusepy.FUSE(Folding(), sys.argv[2], foreground=True, nothreads=True, allow_other=True, use_ino=True,
            default_permissions=True, entry_timeout=0, attr_timeout=0, hard_remove=True)
