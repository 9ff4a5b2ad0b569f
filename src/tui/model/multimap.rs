//! Lists of numbers under dense keys, in two flat vectors.

#[derive(Debug, Default)]
pub struct Multimap {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Multimap {
    /// Goes through the pairs twice, and keeps each key's items in their order.
    pub fn new<I: Iterator<Item = (usize, usize)>>(pairs: impl Fn() -> I) -> Self {
        let mut starts = Vec::new();
        for (key, _) in pairs() {
            starts.resize(starts.len().max(key + 3), 0);
            starts[key + 2] += 1;
        }
        for key in 1..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items = vec![0; starts.last().map_or(0, |&total| total as usize)];
        for (key, item) in pairs() {
            items[starts[key + 1] as usize] = item as u32;
            starts[key + 1] += 1;
        }
        Self { starts, items }
    }

    pub fn get(&self, key: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        let items = match self.starts.get(key..) {
            Some(&[start, end, ..]) => &self.items[start as usize..end as usize],
            _ => &[],
        };
        items.iter().map(|&item| item as usize)
    }
}
