"""The report of `hostnpu run`.

The command only supervises. Each Python process below it that uses a device records itself
(`recorder`) into a folder that the command names in the environment, so a script runs exactly as
under `python`, its child processes are covered, and a crash still leaves its last record.
"""

FOLDER_VARIABLE = "HOSTNPU_RECORD_FOLDER"
