# The __main__ of a Python module's archive. It runs the module, which reads its arguments from
# standard input. Compiled code is kept beside the archive: compiling is most of a short module's time.
import gc
import importlib.machinery
import importlib.util
import marshal
import os
import runpy
import sys

gc.set_threshold(100000)  # importing makes many objects and little garbage

archive = __loader__
folder = os.path.dirname(archive.archive)
module, *entries = archive.get_data("index").decode().split("\n")
digests = {os.path.join(archive.archive, entry[65:]): entry[:64] for entry in entries}


class Loader(importlib.machinery.SourceFileLoader):
    def get_data(self, path):
        return archive.get_data(path)

    def get_code(self, name):
        kept = os.path.join(folder, "%s.%s.%d" % (digests[self.path], importlib.util.MAGIC_NUMBER.hex(), sys.flags.optimize))
        try:
            with open(kept, "rb") as file:
                return marshal.loads(file.read())
        except (OSError, EOFError, ValueError, TypeError):
            code = self.source_to_code(self.get_data(self.path), os.path.relpath(self.path, archive.archive))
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
        base = os.path.join(archive.archive, *name.split("."))
        for file, inside in ((base + "/__init__.py", [base]), (base + ".py", None)):
            if file in digests:
                return importlib.util.spec_from_file_location(name, file, loader=Loader(name, file), submodule_search_locations=inside)
        return None


try:
    os.utime(archive.archive)  # what is not used for a month is removed
except OSError:
    pass
sys.meta_path.insert(0, Finder)
# With these two names a module can start itself again under another Python.
runpy.run_module(module, {"_module_fqn": module, "_modlib_path": archive.archive}, "__main__", alter_sys=True)
