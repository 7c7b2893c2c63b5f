//! Images as the saved state of GGRS, checked by its own `SyncTestSession`, which rolls back in
//! every frame and compares checksums.
//!
//!     cargo run -p examples --bin ggrs
#![forbid(unsafe_code)]

use anyhow::{Context, Result};
use ggrs::{Config, GgrsRequest, PredictRepeatLast, SessionBuilder};
use glam::IVec2;
use rand::RngExt;
use snapshot_core::{Deque, Image, Rng, Snapshot, World};

const PLAYERS: usize = 2;
const FRAMES: u32 = 600;
const ROLLBACK_FRAMES: usize = 7;
const BOARD: i32 = 12;

struct Snakes;

impl Config for Snakes {
    /// A number of quarter turns.
    type Input = u8;
    type InputPredictor = PredictRepeatLast;
    type State = Image;
    type Address = ();
}

/// Answers one request. This is all that the game has of saving and loading.
fn answer(world: &mut World, spare: &mut Image, request: GgrsRequest<Snakes>) -> Result<()> {
    match request {
        GgrsRequest::SaveGameState { cell, frame } => {
            // The cell's old image is about to be replaced. Reusing it copies only what differs.
            if let Some(mut old) = cell.data() {
                std::mem::swap(old.as_mut_dangerous(), spare);
            }
            let checksum = world.checksum().to_bits();
            world.snapshot_into(spare);
            cell.save(frame, Some(std::mem::take(spare)), Some(checksum.into()));
        }
        GgrsRequest::LoadGameState { cell, .. } => {
            world.restore(&*cell.data().context("GGRS asked for a frame that it never saved")?);
        }
        GgrsRequest::AdvanceFrame { inputs } => step(world, inputs.iter().map(|input| input.0)),
    }
    Ok(())
}

#[derive(Snapshot)]
struct Snake {
    head: IVec2,
    tail: Deque<IVec2>,
}

#[derive(Snapshot)]
struct Apple(IVec2);

fn new_game() -> World {
    let mut world = World::new();
    world.spawn(Rng::new(7));
    for row in 0..PLAYERS as i32 {
        world.spawn(Snake { head: IVec2::new(0, row * 5), tail: Deque::new() });
    }
    (0..8).for_each(|_| grow_apple(&mut world));
    world
}

fn grow_apple(world: &mut World) {
    let Some(rng) = world.single_mut::<Rng>() else { return };
    let place = IVec2::new(rng.random_range(0..BOARD), rng.random_range(0..BOARD));
    world.spawn(Apple(place));
}

fn step(world: &mut World, inputs: impl Iterator<Item = u8>) {
    for (snake, turns) in world.handles::<Snake>().into_iter().zip(inputs) {
        let direction = [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y][usize::from(turns % 4)];
        let head = (world[snake].head + direction).rem_euclid(IVec2::splat(BOARD));
        let eaten = world.iter::<Apple>().find(|(_, apple)| apple.0 == head).map(|found| found.0);

        let (objects, heap) = world.split();
        let snake = &mut objects[snake];
        snake.tail.push_front(std::mem::replace(&mut snake.head, head), heap);
        if let Some(apple) = eaten {
            world.despawn(apple);
            grow_apple(world);
        } else {
            _ = snake.tail.pop_back(heap);
        }
    }
    world.collect();
}

fn main() -> Result<()> {
    let builder = SessionBuilder::<Snakes>::new().with_num_players(PLAYERS)?;
    let mut session = builder.with_check_distance(ROLLBACK_FRAMES).start_synctest_session()?;
    let (mut world, mut spare) = (new_game(), Image::default());
    // The same inputs with no rollback, to compare with at the end.
    let mut straight = new_game();
    let (mut keys, mut rollbacks) = (Rng::new(1), 0);

    for _ in 0..FRAMES {
        let inputs: [u8; PLAYERS] = keys.random();
        for (player, input) in inputs.into_iter().enumerate() {
            session.add_local_input(player, input)?;
        }
        for request in session.advance_frame()? {
            rollbacks += u32::from(matches!(request, GgrsRequest::LoadGameState { .. }));
            answer(&mut world, &mut spare, request)?;
        }
        step(&mut straight, inputs.into_iter());
    }

    anyhow::ensure!(world.checksum() == straight.checksum(), "the rollbacks changed the game");
    let apples: usize = world.as_slice::<Snake>().iter().map(|snake| snake.tail.len(&world)).sum();
    println!("{FRAMES} frames, {rollbacks} rollbacks, {apples} apples: {}", world.checksum());
    Ok(())
}
