//! The codec against `amq-protocol`, an independent implementation, and against damaged input.

mod damage;
mod frames;
mod methods;
mod properties;
mod replies;
mod samples;
mod tables;
