# The __main__ of a Python module's archive. It runs the module, which reads its arguments from
# standard input. Compiled code is kept beside the archive: compiling is most of a short module's time.
import gc
import importlib.machinery
import importlib.util
import marshal
import os
import runpy
import sys
import zipimport

gc.set_threshold(100000)  # importing makes many objects and little garbage

folder = os.path.dirname(__loader__.archive)
digests, imported = {}, set()


def use(chosen):
    """Takes the module, and whatever is imported from now on, from an archive."""
    global archive, module
    archive, sys.path[0] = chosen, chosen.archive
    module, *entries = archive.get_data("index").decode().split("\n")
    digests.clear()
    digests.update((entry[65:], entry[:64]) for entry in entries)
    try:
        os.utime(archive.archive)  # what is not used for a month is removed
    except OSError:
        pass


def prepare(path):
    previous = archive.archive
    use(zipimport.zipimporter(path))
    # Otherwise a module would find the module_utils of the one before it.
    for loaded in list(sys.modules.values()) if path != previous else []:
        folders = getattr(loaded, "__dict__", {}).get("__path__")
        if isinstance(folders, list):
            folders[:] = [inside.replace(previous, path, 1) for inside in folders]
    importlib.import_module("ansible.module_utils.basic")
    importlib.import_module("pkgutil")  # for runpy
    gc.freeze()  # a fork then copies less
    return imported <= digests.items()


class Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name, file):
        super().__init__(name, os.path.join(archive.archive, file))
        self.archive, self.file = archive, file

    def get_data(self, path):
        return self.archive.get_data(path)

    def get_code(self, name):
        imported.add((self.file, digests[self.file]))
        kept = os.path.join(folder, "%s.%s.%d" % (digests[self.file], importlib.util.MAGIC_NUMBER.hex(), sys.flags.optimize))
        try:
            with open(kept, "rb") as file:
                return marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            code = self.source_to_code(self.get_data(self.path), self.file)
        try:
            partial = "%s.%d" % (kept, os.getpid())
            with open(partial, "wb") as file:
                marshal.dump(code, file)
            os.replace(partial, kept)
        except OSError:
            pass  # a full disk only makes the next run slower
        return code


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        base = name.replace(".", "/")
        for file, inside in ((base + "/__init__.py", [os.path.join(archive.archive, base)]), (base + ".py", None)):
            if file in digests:
                loader = Loader(name, file)
                return importlib.util.spec_from_file_location(name, loader.path, loader=loader, submodule_search_locations=inside)
        return None


use(__loader__)
sys.meta_path.insert(0, Finder)
if len(sys.argv) > 1:
    importlib.import_module("runner_resident").serve(sys.argv.pop(), prepare)
# With these two names a module can start itself again under another Python.
runpy.run_module(module, {"_module_fqn": module, "_modlib_path": archive.archive}, "__main__", alter_sys=True)
