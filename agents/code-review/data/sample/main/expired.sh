# Reads the names of backups, one to a line, and prints those that may go: all but the newest three.
set -eu

sort -r | tail -n +4
