# Source this from bash or zsh. It points build files written for the vendor's toolkit, the
# programs that they build, and the vendor's own torch_npu at this folder.

ASCEND_TOOLKIT_HOME=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE:-$0}")" >/dev/null && pwd)
if [ ! -f "$ASCEND_TOOLKIT_HOME/lib64/libascendcl.so" ]; then
  unset ASCEND_TOOLKIT_HOME
  echo "set_env.sh: this shell does not say where the file is. Source it from bash or zsh." >&2
  return 1
fi

export ASCEND_TOOLKIT_HOME
export ASCEND_HOME_PATH="$ASCEND_TOOLKIT_HOME"
export ASCEND_OPP_PATH="$ASCEND_TOOLKIT_HOME/opp"
export INSTALL_DIR="$ASCEND_TOOLKIT_HOME"
export PATH="$ASCEND_TOOLKIT_HOME/bin${PATH:+:$PATH}"
export LD_LIBRARY_PATH="$ASCEND_TOOLKIT_HOME/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export CMAKE_PREFIX_PATH="$ASCEND_TOOLKIT_HOME${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
# Without its queue thread, torch_npu gives each copy a source line and each error its own call.
export TASK_QUEUE_ENABLE="${TASK_QUEUE_ENABLE:-0}"
