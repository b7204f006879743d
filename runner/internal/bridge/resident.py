# Importing Ansible's libraries is most of a short module's time. So one Python imports them and stays
# for a few seconds, and each of a host's next modules runs in a fork of it, on the standard streams of
# the host.sh that asks. Whenever a new Python could behave otherwise, it ends instead, and host.sh starts one.
import os
import select
import shutil
import signal
import site
import sys

REQUESTS, REPLIES, FIRST_STREAM = 3, 5, 6  # as host.sh numbers them
IDLE_SECONDS = 5
# The C library and OpenSSL read these once.
SYSTEM_FILES = ["/etc/localtime", "/etc/nsswitch.conf", "/etc/ld.so.cache", "/etc/ld.so.preload", "/usr/lib/locale",
                "/usr/lib/locale/locale-archive", "/etc/ssl/openssl.cnf", "/etc/crypto-policies/config"]


def read(path):
    with open(path, "rb") as file:
        return file.read()


def inheritance(client):
    """What a new Python would take from the client, which may belong to a later login."""
    process = "/proc/%s/" % client
    status = [line for line in read(process + "status").splitlines() if line.startswith((b"Umask", b"Gid", b"Groups", b"Cap"))]
    return [status, os.uname(), os.stat(process + "cwd")[1:3]] + [read(process + name) for name in ("environ", "limits", "cgroup")]


def startup_files():
    """What this Python has loaded, and where it has looked for more."""
    sites = site.getsitepackages() + [site.getusersitepackages()]
    paths = SYSTEM_FILES + sites + sys.path[1:] + [sys.executable, os.path.join(sys.prefix, "pyvenv.cfg")]
    for folder in filter(os.path.isdir, sites):
        for name in os.listdir(folder):
            path = os.path.join(folder, name)
            if name.endswith(".pth") and os.access(path, os.R_OK):
                paths += [path] + [os.path.join(folder, os.fsdecode(line.rstrip())) for line in read(path).splitlines()]
    loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return paths + [path for path in loaded if path and not path.startswith(sys.path[0])]


def stamp(path):
    """Unlike the time of modification, this cannot be put back by tar or rsync."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns


def exit_status(worker, ended):
    """Waits for the worker. If host.sh is killed first, so is the worker."""
    events = select.poll()
    events.register(ended, select.POLLIN)
    events.register(REPLIES, 0)
    while True:
        pid, status = os.waitpid(worker, os.WNOHANG)
        if pid:
            return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
        if any(descriptor == REPLIES for descriptor, _ in events.poll()):
            os.killpg(worker, signal.SIGKILL)
            raise BrokenPipeError()
        os.read(ended, 64)


def become_worker(streams, unused):
    os.setpgid(0, 0)
    os.write(REPLIES, b"%d\n" % os.getpid())  # which fails if host.sh has gone
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # the shell has its background jobs ignore these two
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in streams + unused:
        os.close(descriptor)
    # Python's own three objects have taken note of what they were opened on.
    sys.stdin = sys.__stdin__ = open(0, encoding=sys.stdin.encoding, errors=sys.stdin.errors, closefd=False)
    sys.stdout = sys.__stdout__ = open(1, "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors, closefd=False)
    sys.stderr = sys.__stderr__ = open(2, "w", 1, sys.stderr.encoding, sys.stderr.errors, closefd=False)


def serve(folder, prepare):
    """Returns only in a worker. prepare takes a module's archive, and says whether what is imported fits it."""
    server = os.getpid()
    try:
        os.setsid()
        ended, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake)
        files = first = None
        while select.select([REQUESTS], [], [], IDLE_SECONDS)[0]:
            client, archive, interpreter, _ = os.fsdecode(os.read(REQUESTS, 65536)).split("\n")
            if not prepare(archive):
                break
            files = files or startup_files()
            now = [interpreter, inheritance(client), [stamp(path) for path in files]]
            first = first or now
            if now != first:
                break
            modes = (os.O_RDONLY, os.O_WRONLY | os.O_APPEND, os.O_WRONLY | os.O_APPEND)
            streams = [os.open("/proc/%s/fd/%d" % (client, number), mode) for number, mode in enumerate(modes, FIRST_STREAM)]
            worker = os.fork()
            if worker == 0:
                return become_worker(streams, [REQUESTS, REPLIES, ended, wake])
            for stream in streams:
                os.close(stream)
            os.write(REPLIES, b"%d\n" % exit_status(worker, ended))
    finally:
        # After an interrupt the folder may be a later Python's.
        if os.getpid() == server and os.path.samestat(os.fstat(REQUESTS), os.stat(folder + "/in")):
            # In one step, so that host.sh finds both pipes or neither.
            os.rename(folder, "%s.%d" % (folder, server))
            shutil.rmtree("%s.%d" % (folder, server))
    os._exit(0)
