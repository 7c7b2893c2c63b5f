//! The state that the scenes work on, each once in std containers and once in a world.

pub mod codecs;
pub mod colony;
pub mod flat;
pub mod rich;

#[cfg(test)]
mod tests {
    /// Two types with one name would stop a scene at its first spawn.
    #[test]
    fn the_scenes_types_have_distinct_names() {
        let names = Vec::from_iter(snapshot_core::registered_types().map(|ty| ty.name()));
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
