// Breadth-first search, a level at a time. However many threads run, it finds the same states in
// the same order, and so the same counterexample.
#pragma once

#include <map>

#include "stepper.hpp"
#include "store.hpp"

namespace explorer {

class Search {
public:
    Search(World& world, Job job);
    ~Search();

    // `starter` enumerates the initial states. Throws `Stopped` if told to stop, and
    // `std::bad_alloc` if memory runs out; the figures then tell how far it got.
    void run(Worker& starter);

    Row state(uint32_t rank) const;
    // The ranks of a shortest way from an initial state to this one.
    std::vector<uint32_t> path_to(uint32_t rank) const;
    // The step to `to` from the state of rank `from`, or from nowhere.
    Step step(Worker& w, uint32_t from, const Row& to) const;
    // The steps of a shortest way to the state of this rank, and then to `last` unless it is empty.
    std::vector<Step> trace(Worker& w, uint32_t rank, const Row& last) const;
    // Under a view or a symmetry: a real successor of `from`, or `from` itself, that the state of
    // this rank stands for. One whose step has the given letter is preferred. Empty if none.
    Row follow(const char* floor, const Row& from, uint32_t level, uint32_t rank, uint32_t letter);
    // Every step again: a source, a target and the node that names it. -1 stands for a target that
    // is not stored, and for no name.
    std::vector<int32_t> labelled(const char* floor);
    // The states below this rank have had all their successors found.
    uint32_t expanded_ranks() const;
    uint32_t ranked() const { return store_.ranked(); }
    // How many steps each named action gave.
    std::map<uint32_t, uint64_t> taken() const;
    std::vector<uint64_t> hoped() const;

    const Job job;
    std::optional<Event> event;
    uint32_t event_source = NoState;  // the rank of the state whose successors gave the event
    bool is_complete = false;
    uint32_t initial_states = 0;
    std::vector<uint32_t> level_starts;
    uint32_t level_end = 0;  // of the last level that was begun
    // Read by another thread while the search runs.
    std::atomic<uint64_t> generated{0}, distinct{0}, expanded{0};
    std::atomic<uint32_t> covered_depth{0};
    // Each edge is a source, a target and a letter. Every state also has one for stuttering.
    std::vector<uint32_t> edges;
    std::vector<Value> letters;

private:
    class Lane;
    class Starts;
    struct Chunk;

    template <class Work>
    void in_chunks(uint32_t count, bool are_initial, Work work);
    void merge(Chunk& chunk, bool are_initial);
    void admit_initial(const Successors& batch, const char* floor);

    World& world_;
    const bool is_keyed_;
    Store store_;
    std::vector<std::unique_ptr<Lane>> lanes_;
    std::unordered_map<Value, uint32_t> letter_numbers_;
};

}  // namespace explorer
