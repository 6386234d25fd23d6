//! Runs the scenario of `make upgrade-test` from a recording, without the released binary.

use davit_tests::{
    Stage,
    upgrade::{FLAGS, Fleet, Recording},
};

use crate::DAVIT;

#[tokio::test]
async fn the_objects_of_the_first_release_open_and_cause_no_extra_request() {
    let recording: Recording = serde_json::from_str(include_str!("../upgrade/recordings/0.1.0.json")).unwrap();
    let stage = Stage::new(DAVIT).await;
    let fleet = Fleet::new(&stage).await;
    fleet.reenact(&recording).await;
    let (operator, _boot_controller) = (stage.operator(&FLAGS), stage.boot_controller());
    for (machine, commands) in fleet.see_through(&operator, &recording.before).await {
        assert_eq!(commands, recording.after[&machine], "the commands to the machine {machine:?}");
    }
}
