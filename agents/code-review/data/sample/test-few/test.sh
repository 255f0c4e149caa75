set -eu

expect() {
  expired=$(printf '%s\n' $1 | sh expired.sh | xargs)
  if [ "$expired" != "$2" ]; then
    echo "FAIL: of $1, expected '$2' to expire, but got '$expired'"
    exit 1
  fi
}

expect "day1 day2 day3 day4 day5" "day2 day1"
expect "day1 day2" ""
