# The first process of each container. It starts nothing until the tuner says so, and ends once the tuner is silent.
role=$1 patience_s=$2 folder=$3
exec 9<> <(:) # to sleep on without a new process
set -m        # Flink gets a process group of its own, which can be frozen
while ((SECONDS < patience_s)); do
    read -r beat 2>/dev/null <"$folder/beat"
    [[ $beat == "$heard" ]] || heard=$beat SECONDS=0
    if [[ -z $started && -e $folder/$role.start ]]; then
        # Flink's output may hold secrets, so it stays out of the log that the cluster collects.
        (
            { bash "$folder/$role.start"; : >"$folder/$role.ended"; } 2>&1 |
                log=$folder/$role.log split -a 9 -b 10M --filter='mv -f "$log" "$log.1"; cat >"$log"' 2>/dev/null
        ) &
        started=1
        echo $! >"$folder/$role.group"
    fi
    read -r -t "${started:-0.05}" -u 9
done
exit 0
