//! Edges between numbered nodes, grouped by where they start.

#[derive(Clone, Debug, Default)]
pub struct Users {
    starts: Vec<u32>,
    users: Vec<u32>,
}

impl Users {
    /// Each edge is a node below `bound` and one of its users.
    pub fn new(bound: usize, edges: &[(u32, u32)]) -> Self {
        let mut starts = vec![0; bound + 1];
        edges.iter().for_each(|&(node, _)| starts[node as usize] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut users = vec![0; edges.len()];
        for &(node, user) in edges.iter().rev() {
            starts[node as usize] -= 1;
            users[starts[node as usize] as usize] = user;
        }
        Self { starts, users }
    }

    /// In the order of the edges.
    pub fn of(&self, node: u32) -> &[u32] {
        &self.users[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }
}
