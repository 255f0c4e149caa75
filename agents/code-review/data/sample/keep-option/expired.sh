# Reads the names of backups, one to a line, and prints those that may go: all but the newest KEEP.
# Usage: sh expired.sh [KEEP]
set -eu

keep=${1:-3}
sort -r | tail -n +"$keep" | while read -r name; do
  echo $name
done
