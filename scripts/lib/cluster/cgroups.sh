# shellcheck shell=bash
# Gives a cluster, and each of its nodes, cgroups of its own, on v1 and v2 hosts.

CGROUPS=()

is_cgroup_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# Prints "TYPE FOLDER OPTIONS" for each hierarchy.
hierarchies() { findmnt -rn -t cgroup,cgroup2 -o FSTYPE,TARGET,FS-OPTIONS | grep ' /sys/fs/cgroup'; }

# own_cgroup TYPE OPTIONS: our path in that hierarchy.
own_cgroup() {
  local controllers path
  while IFS=: read -r _ controllers path; do
    if [[ $1$controllers == cgroup2 || ($1 == cgroup && ,$2, == *,$controllers,*) ]]; then echo "$path"; fi
  done </proc/self/cgroup
}

# create_cgroups NAME. Where systemd owns the tree, it makes and removes the cgroup: LAUNCH then holds its command.
create_cgroups() {
  local type folder options path file
  if is_cgroup_v2 && [[ -d /run/systemd/system ]]; then
    # shellcheck disable=SC2034  # the caller's
    LAUNCH=(systemd-run --quiet --collect --scope --property Delegate=yes)
    return
  fi
  while read -r type folder options; do
    path=$(own_cgroup "$type" "$options")
    if is_cgroup_v2; then
      # A cgroup that holds processes passes no controller on, so ours becomes its sibling.
      path=$(dirname "$path")
      [[ $(<"$folder$path/cgroup.subtree_control") == *memory* ]] ||
        die "$folder$path passes no controllers on. Enable them: echo +cpu +cpuset +memory +pids >$folder$path/cgroup.subtree_control"
    fi
    folder+=${path%/}/$1
    mkdir "$folder"
    CGROUPS+=("$folder")
    if [[ $type == cgroup && ,$options, == *,cpuset,* ]]; then
      for file in cpuset.cpus cpuset.mems; do cat "$folder/../$file" >"$folder/$file"; done
    fi
  done < <(hierarchies)
}

join_cgroups() {
  local folder
  for folder in "${CGROUPS[@]}"; do echo "$BASHPID" >"$folder/cgroup.procs"; done
}

# A cgroup can go only once its killed processes have.
remove_cgroups() {
  local folder deadline=$((SECONDS + 60))
  for folder in "${CGROUPS[@]}"; do
    until find "$folder" -depth -type d -delete 2>/dev/null; do
      ((SECONDS < deadline)) || { say "Could not remove $folder" && break; }
      sleep 0.1
    done
  done
}
