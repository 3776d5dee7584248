//! Probes behind a prefix.

use std::process::{Child, Stdio};

use crate::signals::send;
use crate::support::{History, Repo, TALLY, TEST, eventually, except, has_tool};

fn repo() -> Repo {
    History::line(9).broken_at(5).create()
}

#[test]
fn the_whole_probe_runs_there_and_rounds_share_a_build() {
    let there = r#"test "$NODE" = far || exit 200"#;
    let flags = [
        "--launcher",
        "env NODE=far",
        "--build",
        &format!("{there}; touch built"),
        "--setup",
        there,
    ];
    let run = repo()
        .bisect(&format!("{there}; test -e built && {TEST}"), &flags)
        .found(5);
    assert!(run.json["builds"].as_u64() < run.json["runs"].as_u64());
}

#[test]
fn a_launchers_failure_is_no_verdict() {
    let repo = repo();
    for launcher in ["false", "true", "no-such-launcher"] {
        let run = repo
            .bisect(TEST, &["--launcher", launcher])
            .ended(1, "launcher-failed");
        assert_eq!(run.json["probes"], serde_json::json!([]));
    }
    let preempted = except("4", r#"mkdir "$OUTSIDE/once" && kill $PPID $$"#);
    repo.bisect(&preempted, &["--launcher", "env"])
        .found(5)
        .warned("launcher-retried");
}

#[test]
fn of_several_copies_only_one_runs() {
    let repo = repo();
    let twice = repo.write("../twice", "#!/bin/sh\n\"$@\" & \"$@\"; wait\n");
    let run = repo
        .bisect(
            &format!("{TALLY}; {TEST}"),
            &["--launcher", twice.to_str().unwrap()],
        )
        .found(5)
        .warned("launcher-copies");
    assert_eq!(run.json["runs"], repo.tally("runs").len());
}

#[test]
fn a_node_waits_until_it_sees_the_checkout() {
    let repo = repo();
    // As a cache would, this shows the last probe's file for a while.
    let stale = r#"#!/bin/sh
        cp number "$OUTSIDE/new"; cp "$OUTSIDE/old" number
        (sleep 0.2; cp "$OUTSIDE/new" number; cp number "$OUTSIDE/old") &
        "$@"; wait"#;
    let launcher = repo.write("../stale", stale);
    repo.bisect(
        "test $(cat number) -lt 5",
        &["--launcher", launcher.to_str().unwrap()],
    )
    .found(5);
}

fn interrupt_and_see_the_teardown(repo: &Repo, launcher: &str) {
    let test = r#"echo x > "$OUTSIDE/up"; sleep 60"#;
    let teardown = r#"echo x > "$OUTSIDE/down""#;
    let driver = repo.start(&[
        "--json",
        "--good",
        "HEAD~",
        "--launcher",
        launcher,
        "--cmd",
        test,
        "--teardown",
        teardown,
    ]);
    repo.wait_for("up");
    send(&driver, libc::SIGTERM);
    repo.finish(driver).ended(130, "interrupted");
    assert_eq!(repo.tally("down"), ["x"]);
}

#[test]
fn an_interrupted_probe_tears_down() {
    interrupt_and_see_the_teardown(&repo(), "env");
}

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        send(&self.0, libc::SIGTERM);
        let _ = self.0.wait();
    }
}

/// One node on 127.0.0.1, run by the current user.
fn start_slurm(repo: &Repo) -> (Repo, [Daemon; 2]) {
    let ports = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let [control, node] = ports.map(|listener| listener.local_addr().unwrap().port());
    let ask = |command| {
        String::from_utf8(
            repo.command("sh")
                .args(["-c", command])
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
        .trim()
        .to_owned()
    };
    let dir = repo.outside.display();
    let user = ask("id -un");
    let host = ask("hostname -s");
    let settings = format!(
        "ClusterName=test\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={control}\nSlurmdPort={node}\n\
         SlurmUser={user}\nSlurmdUser={user}\nAuthType=auth/none\nCredType=cred/none\nMpiDefault=none\n\
         ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nSelectType=select/cons_tres\n\
         CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nSlurmdParameters=config_overrides\n\
         StateSaveLocation={dir}/state\nSlurmdSpoolDir={dir}/spool\n\
         SlurmctldPidFile={dir}/control.pid\nSlurmdPidFile={dir}/node.pid\nReturnToService=2\n\
         NodeName=node NodeAddr=127.0.0.1 NodeHostname={host} CPUs=8\nPartitionName=all \
         Nodes=node Default=YES\n"
    );
    let file = repo.write("../slurm.conf", &settings);
    // Version 2 would ask systemd for a scope, although nothing here uses cgroups.
    repo.write("../cgroup.conf", "CgroupPlugin=cgroup/v1\n");
    std::fs::create_dir(repo.outside.join("spool")).unwrap();
    let command = |words: &[&str]| {
        let mut command = repo.command(words[0]);
        command
            .args(&words[1..])
            .env("SLURM_CONF", &file)
            .current_dir(&repo.outside)
            .stderr(Stdio::null());
        command
    };
    let daemons = [&["slurmctld", "-D"][..], &["slurmd", "-D", "-N", "node"]]
        .map(|words| Daemon(command(words).spawn().unwrap()));
    eventually("the node", || {
        command(&["sinfo", "-h", "-o", "%t"])
            .output()
            .unwrap()
            .stdout
            == b"idle\n"
    });
    (repo.with_env("SLURM_CONF", &file), daemons)
}

#[test]
fn the_slurm_example() {
    if !["slurmctld", "slurmd", "srun", "make"]
        .iter()
        .all(|tool| has_tool(tool))
    {
        return;
    }
    let history = History::line(12).broken_at(7).with(|_, tree| {
        tree.put(
            "Makefile",
            format!("all:\n\ttest -n \"$$SLURM_JOB_ID\"\ncheck:\n\t{TEST}\n"),
        );
        tree.put(
            "bisect/slurm.toml",
            include_str!("../../examples/slurm.toml"),
        );
    });
    let (repo, _daemons) = start_slurm(&history.create());
    repo.git(&["tag", "v1.0.0", &repo.commits[0]]);
    repo.run(&["--json", "--recipe", "bisect/slurm.toml"])
        .found(7);
    repo.bisect(TEST, &["--launcher", "srun --partition=none"])
        .ended(1, "launcher-failed")
        .says("partition");
    // As inside an allocation of two tasks.
    repo.with_env("SLURM_NTASKS", "2")
        .bisect(TEST, &["--launcher", "srun -c2"])
        .found(7)
        .warned("launcher-copies");
    interrupt_and_see_the_teardown(&repo, "srun");
}
