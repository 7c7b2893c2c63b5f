//! Gets behind the hashes and the compression of a save.

use twox_hash::XxHash3_64;

/// Makes the length and both hashes fit again, in a save whose head is `head` bytes long.
pub fn reseal(bytes: &mut [u8], head: usize) {
    let len = bytes.len();
    bytes[16..24].copy_from_slice(&(len as u64).to_le_bytes());
    for end in [head, len - 8] {
        let hash = XxHash3_64::oneshot(&bytes[..end]);
        bytes[end..end + 8].copy_from_slice(&hash.to_le_bytes());
    }
}

/// The same save with every piece stored raw, so that damage reaches the validators.
pub fn uncompressed(bytes: &[u8], head: usize) -> Vec<u8> {
    let number = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize;
    let (mut out, mut at) = (bytes[..head + 12].to_vec(), head + 12);
    while at < bytes.len() - 8 {
        let (len, data) = (number(at + 1), at + 5);
        let (piece, stored) = match bytes[at] {
            0 => (bytes[data..][..len].to_vec(), len),
            1 => (vec![bytes[data]; len], 1),
            _ => {
                let frame = &bytes[data + 4..][..number(data)];
                (zstd::bulk::decompress(frame, len).unwrap(), 4 + frame.len())
            }
        };
        out.push(0);
        out.extend(&bytes[at + 1..data]);
        out.extend(piece);
        at = data + stored;
    }
    out.extend([0; 8]);
    reseal(&mut out, head);
    out
}
