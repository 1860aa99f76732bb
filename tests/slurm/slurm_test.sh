#!/usr/bin/env bash
# Runs `sweep --slurm` on a one-node Slurm of its own, in private network and process namespaces that end with it.
set -euo pipefail
readonly skipped=77
dumpdiff=$(realpath "$1")
PATH=$PATH:/usr/sbin:/sbin

if [[ ${2:-} != --inside ]]; then
  for program in slurmctld slurmd sbatch munged ip unshare; do
    command -v "$program" >/dev/null || { echo "skipped: $program is missing"; exit "$skipped"; }
  done
  ((EUID == 0)) || { echo "skipped: Slurm needs root"; exit "$skipped"; }
  private=(unshare --net --pid --fork --kill-child --mount-proc)
  "${private[@]}" true || { echo "skipped: namespaces cannot be made"; exit "$skipped"; }
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  chmod 755 "$work"
  "${private[@]}" "$0" "$dumpdiff" --inside "$work"
  exit
fi

work=$3
fail() {
  echo "FAILED: $*"
  tail -n 20 "$work"/*.log
  exit 1
}

start_slurm() {
  ip link set lo up
  # Name look-up fails unless an interface other than the loopback has an address.
  ip link add slurm0 type veth peer name slurm1
  ip address add 192.0.2.1/24 dev slurm0
  ip link set slurm0 up
  (umask 077 && head -c 128 /dev/urandom >munge.key)
  munged --force --key-file="$work/munge.key" --socket="$work/munge.socket" --pid-file="$work/munge.pid" \
    --log-file="$work/munge.log" --seed-file="$work/munge.seed"
  mkdir state spool
  export SLURM_CONF=$work/slurm.conf
  cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4
PartitionName=test Nodes=node Default=YES State=UP
CONF
  slurmctld
  slurmd -N node
  for _ in $(seq 120); do
    if [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; then return; fi
    sleep 0.5
  done
  fail "Slurm did not start"
}

# Prints the exit status.
status_of() {
  local status=0
  "$@" >"$work/command.log" 2>&1 || status=$?
  echo "$status"
}

cd "$work"
start_slurm
mkdir "it's 100% \$(touch injected)"
cd "it's 100% \$(touch injected)"
root="nightly; touch injected"
for run in a b c; do "$dumpdiff" demo "$root/$run" --size tiny --clean >/dev/null; done
"$dumpdiff" demo "$root/d" --size tiny >/dev/null
[[ $(status_of "$dumpdiff" sweep "$root" --out one) == 1 ]] || fail "the sweep on one machine"

on_slurm=("$dumpdiff" sweep "$root" --out "the results" --slurm 3 --sbatch=--time=5)
[[ $(status_of "${on_slurm[@]}" --baseline "the results") == 1 ]] || fail "the merged exit status"
grep -q '4 causes' "$work/command.log" || fail "the merge's summary"
cmp one/results.csv.zst "the results/results.csv.zst" || fail "the merged rows"
[[ $(status_of "${on_slurm[@]}" --sbatch=--partition=nowhere) == 2 ]] || fail "an option that sbatch refuses"

# One shard is cancelled, and its results of the first sweep must not stand in for it.
"${on_slurm[@]}" --sbatch=--hold >"$work/command.log" 2>&1 &
waiting=$!
until grep -q Submitted "$work/command.log"; do sleep 0.1; done
read -r array merge < <(sed -n 's/.*as job \([0-9]*\) and .* as job \([0-9]*\).*/\1 \2/p' "$work/command.log")
"$dumpdiff" sweep "$root" --out "the results" 2>&1 | grep 'another dumpdiff job' >"$work/second.log" || true
[[ -s $work/second.log ]] || fail "a second job on the same folder"
scancel "${array}_1"
scontrol release "${array}_0,${array}_2,$merge"
status=0
wait "$waiting" || status=$?
((status == 2)) || fail "a killed shard gave status $status"
grep -q 'shard-1 is not finished' "$work/command.log" || fail "the killed shard's name"

[[ $(status_of "${on_slurm[@]}" --resume) == 1 ]] || fail "the resumed sweep"
cmp one/results.csv.zst "the results/results.csv.zst" || fail "the resumed rows"
grep -q Resumed "the results/.dumpdiff-slurm/shard-0.log" || fail "a finished shard was compared again"
[[ -z $(find "$work" -name injected) ]] || fail "a name was run as a command"
