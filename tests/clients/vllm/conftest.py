import os
import tempfile

from serving import OFFLINE

# The plugin writes logs under the home folder as soon as it is imported.
_home = tempfile.TemporaryDirectory()
os.environ.update(OFFLINE, HOME=_home.name)
