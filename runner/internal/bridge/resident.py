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


def circumstances(client, interpreter, libraries):
    """What a Python takes from its parent, or looks at only as it starts."""
    with open("/proc/%s/environ" % client, "rb") as environment, open("/proc/%s/status" % client, "rb") as status:
        found = [interpreter, environment.read(), [line for line in status if line.startswith((b"Umask", b"Groups"))]]
    found.append(os.stat("/proc/%s/cwd" % client).st_ino)
    return found + [os.path.exists(path) and os.stat(path).st_mtime_ns for path in libraries]


def exit_status(worker, ended):
    """Waits for the worker. If host.sh is killed first, as at a time-out, so is the worker."""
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
        libraries, first = [sys.executable, site.getusersitepackages()] + site.getsitepackages() + sys.path[1:], None
        while select.select([REQUESTS], [], [], IDLE_SECONDS)[0]:
            client, archive, interpreter, _ = os.fsdecode(os.read(REQUESTS, 65536)).split("\n")
            now = circumstances(client, interpreter, libraries)
            first = first or now
            if now != first or not prepare(archive):
                break
            modes = (os.O_RDONLY, os.O_WRONLY | os.O_APPEND, os.O_WRONLY | os.O_APPEND)
            streams = [os.open("/proc/%s/fd/%d" % (client, number), mode) for number, mode in enumerate(modes, FIRST_STREAM)]
            os.write(REPLIES, b"started\n")
            worker = os.fork()
            if worker == 0:
                return become_worker(streams, [REQUESTS, REPLIES, ended, wake])
            os.setpgid(worker, worker)
            for stream in streams:
                os.close(stream)
            os.write(REPLIES, b"%d\n" % exit_status(worker, ended))
    finally:
        if os.getpid() == server:
            # In one step, so that host.sh finds both pipes or neither.
            os.rename(folder, "%s.%d" % (folder, server))
            shutil.rmtree("%s.%d" % (folder, server))
    os._exit(0)
