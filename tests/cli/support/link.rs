//! A relay on loopback that stands for a network link, and can be cut.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    thread,
};

pub struct Relay {
    pub port: u16,
    cuts: Arc<AtomicU32>,
}

impl Relay {
    pub fn to(target: u16) -> Self {
        let (listener, cuts) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicU32::new(0)));
        let relay = Self { port: listener.local_addr().unwrap().port(), cuts: cuts.clone() };
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(("127.0.0.1", target)) else { continue };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to, cuts) = (from.try_clone().unwrap(), to.try_clone().unwrap(), cuts.clone());
                    thread::spawn(move || pass_on(from, to, &cuts));
                }
            }
        });
        relay
    }

    /// Open connections fall silent, as when a cable is pulled: neither end is told. New ones work.
    pub fn cut(&self) {
        self.cuts.fetch_add(1, SeqCst);
    }
}

fn pass_on(mut from: TcpStream, mut to: TcpStream, cuts: &AtomicU32) {
    let (opened_at, mut buffer) = (cuts.load(SeqCst), vec![0; 1 << 16]);
    let _ = to.set_nodelay(true);
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if cuts.load(SeqCst) == opened_at && to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    if cuts.load(SeqCst) == opened_at {
        let _ = to.shutdown(Shutdown::Both);
    }
}
