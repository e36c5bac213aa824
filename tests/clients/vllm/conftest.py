import os
import tempfile

from serving import ENVIRONMENT

# The plugin writes logs under the home folder as soon as it is imported.
_home = tempfile.TemporaryDirectory()
os.environ.update(ENVIRONMENT, HOME=_home.name)
