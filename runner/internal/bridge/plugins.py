# Serves filter, test and lookup plugins through Ansible's plugin loaders; process.go is the other end.
import sys

sys.path[:] = [entry for entry in sys.path if entry]  # the working folder holds no libraries

import collections.abc
import contextlib
import datetime
import json
import os
import queue
import re
import signal
import threading

signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run decides what an interrupt ends

# A plugin, or a program that it starts, may read or print.
requests, answers = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)

import ansible.template
import jinja2
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import loader

if hasattr(loader, "init_plugin_loader"):
    loader.init_plugin_loader()

if hasattr(ansible.template, "trust_as_template"):
    def as_data(value):
        return value
else:  # before 2.19, text is a template unless it is marked
    from ansible.utils.unsafe_proxy import wrap_var as as_data

running = threading.Lock()  # plugins are not written for threads
writing = threading.Lock()
inboxes, plugins, folders = {}, {}, set()
environment = jinja2.Environment()
blank = environment.from_string("")


def to_wire(value):
    if isinstance(value, int) and not -2**63 <= value < 2**63:
        raise ValueError("%d does not fit in 64 bits" % value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, collections.abc.Mapping):
        return {"pairs": [[to_key(key), to_wire(item)] for key, item in value.items()]}
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (collections.abc.Sequence, collections.abc.Set, collections.abc.Iterator, collections.abc.MappingView)):
        return [to_wire(item) for item in value]
    return str(value)


def to_key(key):
    return key if key is None or isinstance(key, (str, int, float)) else str(key)


def send(number, verb, value):
    line = json.dumps([number, verb, to_wire(value)], allow_nan=False)
    with writing:
        answers.write("\n" + line + "\n")
        answers.flush()


class Variables(collections.abc.Mapping):
    """The task's variables, each fetched when it is first read."""

    def __init__(self, number):
        self.number, self.known = number, {}

    def ask(self, verb, name=None):
        if (verb, name) not in self.known:
            send(self.number, verb, name)
            running.release()  # the answer may need another plugin
            try:
                self.known[verb, name] = inboxes[self.number].get()
            finally:
                running.acquire()
        return self.known[verb, name]

    def __getitem__(self, name):
        verb, value = self.ask("get", name)
        if verb == "value":
            return as_data(value)
        raise KeyError(name) if verb == "unset" else ValueError(value)

    def __iter__(self):
        return iter(self.ask("names")[1])

    def __len__(self):
        return len(self.ask("names")[1])

    def __bool__(self):
        return True

    def __deepcopy__(self, memo):
        return self


def with_named_variables(method):
    """Templar takes only a real dict, so for each text it gets one of the variables that the text names."""

    def evaluate(templar, source, *args, **options):
        variables, named, text = templar.available_variables, {}, re.sub(r"\\.", " ", repr(source))
        if not isinstance(variables, collections.ChainMap):
            return method(templar, source, *args, **options)
        if method.__name__ != "template" or "{{" in text or "{%" in text:
            for name in set(re.findall(r"[A-Za-z_]\w*", text)):
                with contextlib.suppress(KeyError, ValueError):  # if the text does read it, it is undefined
                    named[name] = variables[name]
        templar.available_variables = named
        try:
            return method(templar, source, *args, **options)
        finally:
            templar.available_variables = variables

    return evaluate


for name in ("template", "evaluate_expression", "evaluate_conditional", "resolve_variable_expression"):
    if hasattr(ansible.template.Templar, name):
        setattr(ansible.template.Templar, name, with_named_variables(getattr(ansible.template.Templar, name)))


def call(number, kind, name, args, options, playbook_dir, search):
    finder = getattr(loader, kind + "_loader")
    for folder in search:
        if folder not in folders and os.path.isdir(folder):
            folders.add(folder)
            finder.add_directory(folder)
    variables, args, options = collections.ChainMap({}, Variables(number)), as_data(args), as_data(options)
    if kind == "lookup":
        files = DataLoader()
        files.set_basedir(playbook_dir or ".")
        plugin = finder.get(name, loader=files, templar=ansible.template.Templar(loader=files, variables=variables))
        if plugin is None:
            raise LookupError("Ansible cannot load it")
        return plugin.run(list(args), variables=variables, **options)
    table = environment.filters if kind == "filter" else environment.tests
    if (kind, name) not in plugins:
        plugin = finder.get(name)
        if plugin is None:
            raise LookupError("no plugin that Ansible can load defines it")
        plugins[kind, name] = table[name] = plugin.j2_function
    apply = environment.call_filter if kind == "filter" else environment.call_test
    return apply(name, args[0], args[1:], options, context=blank.new_context(variables, shared=True))


def serve(number, request):
    with running:
        try:
            send(number, "result", call(number, *request))
        except BaseException as error:  # a plugin may even exit
            send(number, "error", str(error) or type(error).__name__)
    del inboxes[number]


for line in requests:
    number, verb, value = json.loads(line, object_hook=lambda wire: wire.get("message") or dict(wire["pairs"]))
    if verb == "call":
        inboxes[number] = queue.Queue()
        threading.Thread(target=serve, args=(number, value), daemon=True).start()
    else:
        inboxes[number].put((verb, value))
os._exit(0)
